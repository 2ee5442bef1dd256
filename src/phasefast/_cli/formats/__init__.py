"""What is particular to each format of file.

The samples are the work of two libraries, `sndfile` and `ffmpeg`, and FFmpeg translates tags from
one family of formats to another. It cannot be trusted to copy them: with no sign, it drops RIFF
chunks, an MP3's second artist, ratings and cue points, and a Vorbis COMMENT beside a DESCRIPTION.
So within a family `chunks`, `id3`, `flac` and `ogg` move the bytes that hold them.
"""
