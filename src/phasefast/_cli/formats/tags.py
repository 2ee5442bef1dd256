"""What a file says about its audio, in terms that are common to all families."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Cover:
    data: bytes
    codec: str  #: by FFmpeg's name
    width: int
    height: int
    role: str  #: such as "Cover (front)"
    title: str


@dataclass(frozen=True)
class Chapter:
    start: float  #: in seconds
    end: float
    title: str


@dataclass(frozen=True)
class Tags:
    text: dict[str, str] = field(default_factory=dict)  #: by FFmpeg's names
    covers: tuple[Cover, ...] = ()
    chapters: tuple[Chapter, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.text or self.covers or self.chapters)

    def with_text(self, more: dict[str, str]) -> Tags:
        return replace(self, text=self.text | more)

    def missing_from(self, other: Tags) -> list[str]:
        """Names for what the other lacks, or has in another form."""
        texts = {(name.lower(), text) for name, text in other.text.items()}
        missing = [
            f"the tag {name if name.isprintable() else repr(name)}"
            for name, text in self.text.items()
            if (name.lower(), text) not in texts
        ]
        if {cover.data for cover in self.covers} - {cover.data for cover in other.covers}:
            missing.append("the cover")
        if not all(any(_alike(a, b) for b in other.chapters) for a in self.chapters):
            missing.append("the chapters")
        return missing


def clock(seconds: float) -> str:
    """A time as a Vorbis comment gives a chapter's."""
    minutes, milliseconds = divmod(round(1000 * seconds), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"


def _alike(a: Chapter, b: Chapter) -> bool:
    """Most formats count a chapter's start in milliseconds."""
    return a.title == b.title and abs(a.start - b.start) <= 1e-3
