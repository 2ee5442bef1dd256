"""What is particular to each format of file.

The samples are the work of two libraries, `sndfile` and `ffmpeg`. Neither can carry over all else
that a file holds, so the other modules copy that, unread, from one file to another of its family.
"""
