"""Made-up corpus layouts with known speakers, named by the habits of real corpora."""

import random
from itertools import product
from typing import NamedTuple

NAMES = [
    "anna",
    "ben",
    "carl",
    "dora",
    "emil",
    "fay",
    "gus",
    "hana",
    "ivo",
    "julia",
    "kofi",
    "lena",
    "maria",
    "mario",
    "nils",
    "olga",
    "piet",
    "rosa",
    "sven",
    "tomas",
    "uma",
    "vera",
    "wei",
    "yuki",
    "zoë",
    "andré",
    "björn",
    "chloe",
]
TASKS = ("interview", "reading", "story", "map", "frog", "kitchen", "garden", "diapix", "lesen", "récit")


class Layout(NamedTuple):
    habit: str
    people: dict[str, set[int]]
    """By recording's name: who speaks in it."""
    stated_by: str = ""
    """`column` or `participants`, where the data say who speaks."""


def fields(rng, n_people, n_takes):
    """For each person and take, all that a habit may put into a name."""
    names, tasks = rng.sample(NAMES, n_people), rng.sample(TASKS, n_takes)
    ids, serials = (
        rng.sample(range(100, 9000), n_people),
        rng.sample(range(1, 1 + n_people * n_takes), n_people * n_takes),
    )
    for person, take in product(range(n_people), range(n_takes)):
        name, serial = names[person], serials.pop()
        yield (
            person,
            {
                "name": name,
                "Name": name.title(),
                "n": person + 1,
                "id": ids[person],
                "initials": (name[0] + "abcdefghijklmn"[person] + name[-1]).upper(),
                "sex": "fm"[person % 2],
                "SEX": "FM"[person % 2],
                "within_sex": person // 2 + 1,
                "site": ("ber", "lon", "par")[person % 3],
                "team": person // 4 + 2,
                "seat": person % 4,
                "take": take + 1,
                "letter": "abcdef"[take],
                "task": tasks[take],
                "Task": tasks[take].title(),
                "serial": serial,
                "date": f"2021-{1 + serial // 28:02}-{1 + serial % 28:02}",
                "day": f"202103{take + 1:02}",
                "chapter": ids[person] * 7 + take // 2,
            },
        )


PLAIN = ("{name}", "{Name}", "P{n:02}", "{name}_interview", "{name}/talk", "{initials}")
AMI = "ES200{team}{letter}.Headset-{seat}"
ONE_PERSON = (
    "dr{team}/{sex}{initials}0/sa{take}",  # TIMIT
    "{id}/{chapter}/{id}-{chapter}-{take:04}",  # LibriSpeech
    "p{id}/p{id}_{take:03}_mic1",  # VCTK
    AMI,
    "s{n:02}01{letter}",  # Buckeye
    "s{n:02}{take:02}",
    "s{n:02}/s{n:02}{take:02}a",
    "sw0{chapter}{take}-A_{id}",  # Switchboard
    "fe_03_{serial:05}_{id}",  # Fisher
    "03-01-{take:02}-01-01-01-{n:02}",  # RAVDESS
    "Actor_{n:02}/03-01-{take:02}-01-02-01-{n:02}",
    "10{n:02}_{Task}_ANG_XX",  # CREMA-D
    "{Name}/02{take:02}{serial:02}",  # CHILDES
    "sub-{n:02}/ses-{take}/sub-{n:02}_ses-{take}_task-{task}",  # BIDS
    "{n:02}a{take:02}W{letter}",  # EmoDB
    "{date}_{name}",
    "{day}_{Name}_{task}",
    "{date}/{name}",
    "{Name}{Task}",
    "{task}{Name}",
    "{name}{task}",
    "P{n:02}T{take}",
    "P{n:02}_task{take}",
    "session{take}/{n:02}",
    "{task}/{n}",
    "{task}_{n}",
    "{name}_{take}",
    "{name}{take}",
    "{name}/{take}",
    "{name}/rec{serial:03}",
    "{serial:03}_{name}",
    "{SEX}{within_sex:02}_{task}",
    "{site}/{name}/{task}",
    "{site}{n:02}_{take}",
    "{n}{take:02}",
    "take_{take}_{name}",
    "{Name} - {Task} ({take})",
)
TWO_PEOPLE = ("dyad{serial:02}_P{a:02}_P{b:02}", "{A}_{B}", "{A}-{B}/take{serial}", "{A}And{B}")
UNNAMED = ("rec{serial:03}", "ZOOM{serial:04}", "{date}", "{serial:04}", "{task}/ZOOM{serial:04}")

# Habits that the design was not made for. Add new ones here.
LATER_ONE_PERSON = (
    "Ses0{team}{SEX}_impro0{take}_{initials}",  # IEMOCAP
    "id{id}/{chapter}x/{serial:05}",  # VoxCeleb
    "{initials}_{letter}{take:02}",  # SAVEE
    "{SEX}{within_sex:02}_B{take}_UW{serial}_M2",  # UASpeech
    "cmu_us_{name}_arctic/wav/arctic_a{take:04}",  # ARCTIC
    "{take}_{name}_{serial}",  # spoken digits
    "BAC009S{id:04}W{take:04}",  # AISHELL
    "{id}c020{letter}",  # WSJ
    "{initials}{letter}",
    "{name}{letter}",
    "{task}{name}",
    "{name}{Task}{take}",
    "{take}{n:02}",
    "{day}{n:02}",
    "{n}.{take}",
    "{n}{letter}",
    "VP{n}_{Task}",
    "{task}/{sex}/{id}",
    "{Name} Smith {day}",
    "interview with {Name} part {take}",
    "{site}-{id}-{date}",
    "wave{take}/{site}/{id}_{sex}",
    "话者{n}_{take}",
    "{serial}{initials}",
    "{Task}.{name}.v{take}",
)
LATER_TWO_PEOPLE = ("{a}-{b}", "call{serial}/{A} & {B}", "S{a:02}S{b:02}", "{serial:03}_{A}_with_{B}_final")


def one_person(habit, rng, n_takes=None, stated_by=""):
    rows = fields(rng, rng.randint(6, 12), n_takes or rng.randint(2, 5))
    people = {habit.format(**row): {person} for person, row in rows}
    if not n_takes and rng.random() < 0.4:  # annotation is under way
        people = dict(rng.sample(sorted(people.items()), len(people) * 4 // 5))
    return Layout(habit, people, stated_by)


def two_people(habit, rng):
    """Circles of three, within which people talk in pairs."""
    names = rng.sample(NAMES, 3 * rng.randint(4, 6))
    pairs = [(first + a, first + b) for first in range(0, len(names), 3) for a, b in ((0, 1), (1, 2), (2, 0))]
    return Layout(
        habit,
        {
            habit.format(serial=serial, a=a + 1, b=b + 1, A=names[a].title(), B=names[b].title()): {a, b}
            for serial, (a, b) in enumerate(pairs, 1)
        },
    )


def plain_layouts(seed):
    rng = random.Random(seed)
    return [
        *(one_person(habit, rng, n_takes=1) for habit in PLAIN),
        *(
            one_person(habit, rng, stated_by=by)
            for habit in ("rec{serial:03}", "session{take}/{n:02}")
            for by in ("column", "participants")
        ),
        two_people("{serial}", rng)._replace(stated_by="column"),
        two_people("{serial}", rng)._replace(stated_by="participants"),
    ]


def named_layouts(seed, single=ONE_PERSON, double=TWO_PEOPLE):
    rng = random.Random(seed)
    return [*(one_person(habit, rng) for habit in single), *(two_people(habit, rng) for habit in double)]


def unnamed_layouts(seed):
    """The names do not hold the speakers."""
    rng = random.Random(seed)
    return [one_person(habit, rng) for habit in UNNAMED]
