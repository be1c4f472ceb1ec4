"""A process that works on a library and dies without warning: LIBRARY FOLDER WORK POINT.

It dies at the POINT-th SQL statement that writes, or file that is flushed. With 0 it lives, and says how many
such points there were.
"""

import os
import sqlite3
import sys

import gdl_gui as gdl
from gdl_gui.indexing import describing


def main(path, folder, work, fatal):
    passed, connect, fsync = 0, sqlite3.connect, os.fsync

    def reach(statement=""):
        nonlocal passed
        if not statement.lstrip().startswith(("SELECT", "PRAGMA", "--")):
            passed += 1
            if passed == int(fatal):
                os._exit(9)

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(reach)
        return connection

    sqlite3.connect, os.fsync = traced, lambda file: reach() or fsync(file)
    # A commit for each image, so that the points are the same in every run.
    describing._COMMIT_SECONDS = -1
    with gdl.Library(path) as library:
        if work == "index":
            library.index(folder)
        elif work == "train":
            library.train(24)
        else:
            for number in range(8):
                library.label([f"{image.key}-{40 * number}-0-20-20" for image in library.images()], "x")
                print("confirmed", flush=True)
                library.describe_new_boxes()
    print(passed)


if __name__ == "__main__":
    main(*sys.argv[1:])
