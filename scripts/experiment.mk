# An experiment with a target for each stage. Copy it as your Makefile, or:
#
#     make -f scripts/experiment.mk -j 4 CONFIG=my.yaml FILTER=mean13
#
# For a config with a sweep or folds, make `sweep`.
CONFIG ?= configs/demo.yaml
RUN ?= runs/$(basename $(notdir $(CONFIG)))
# One of the config's filters, whose posteriors stand for the stage `smooth`.
FILTER ?= mean13
# FORCE=--force lets a changed config replace a finished model.
FORCE ?=
VOCEVT ?= vocevt

# With --wait, stages that Make starts together take turns at the run's lock.
ON_RUN = $(CONFIG) --set output=$(RUN) --wait

FEATURES = $(RUN)/.extracted
MODEL = $(RUN)/model/model.json
DECODING = $(RUN)/filters/decoding/rules.json
SMOOTHED = $(RUN)/posteriors/$(FILTER)/dev.csv
METRICS = $(RUN)/reports/metrics.csv
IMPORTANCE = $(RUN)/reports/importance.csv
SELECTION = $(RUN)/reports/selection.csv
REPORT = $(RUN)/report.html

.PHONY: report extract train tune-filter smooth evaluate importance select sweep
report: $(REPORT)
extract: $(FEATURES)
train: $(MODEL)
tune-filter: $(DECODING)
smooth: $(SMOOTHED)
evaluate: $(METRICS)
importance: $(IMPORTANCE)
select: $(SELECTION)

# Add your label files here and to the model's rule, so that Make notices when they change.
$(FEATURES): $(CONFIG)
	$(VOCEVT) extract $(ON_RUN)
	mkdir -p $(@D) && touch $@

$(MODEL): $(CONFIG) | $(FEATURES)
	$(VOCEVT) train $(ON_RUN) $(FORCE)

$(DECODING): $(MODEL)
	$(VOCEVT) tune-filter $(ON_RUN)

$(SMOOTHED): $(DECODING)
	$(VOCEVT) smooth $(ON_RUN)

$(METRICS): $(SMOOTHED)
	$(VOCEVT) evaluate $(ON_RUN)

$(IMPORTANCE): $(MODEL)
	$(VOCEVT) importance $(ON_RUN)

$(SELECTION): $(METRICS) $(IMPORTANCE)
	$(VOCEVT) select $(ON_RUN)

# The page shows the selection if there is one, so it waits for one that is asked for.
$(REPORT): $(METRICS) $(IMPORTANCE) $(if $(filter select,$(MAKECMDGOALS)),$(SELECTION))
	$(VOCEVT) report $(RUN) --wait

ifneq ($(filter sweep,$(MAKECMDGOALS)),)
LIST = $(VOCEVT) sweep $(CONFIG) --set output=$(RUN)
SWEPT := $(addsuffix /reports/metrics.csv,$(shell $(LIST) | cut -f 2))

sweep: $(RUN)/table.csv

$(RUN)/table.csv: $(SWEPT)
	$(VOCEVT) compare $(RUN) --out $@

$(SWEPT): %/reports/metrics.csv: $(CONFIG)
	$(VOCEVT) run $(ON_RUN) $(FORCE) --jobs 1 --index $$($(LIST) | awk '$$2 == "$*" { print $$1 }')
endif
