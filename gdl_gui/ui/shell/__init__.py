"""The frame of the window, and what its parts share: the open library, jobs, edits and menus."""
