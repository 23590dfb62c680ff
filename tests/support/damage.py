"""Ways in which a directory goes missing or becomes unreadable."""

import os

# Root without the capabilities that read everything.
BOUND_BY_MODES = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []


def move_away(root):
    root.rename(root.parent.parent / "away")


def leave_empty(root):
    move_away(root)
    root.mkdir()


def leave_a_file(root):
    move_away(root)
    root.touch()


def leave_a_link(path):
    move_away(path)
    path.symlink_to("nowhere")
