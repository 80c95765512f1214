from vocevt.corpus.files import scan_folder

read_tree = scan_folder
