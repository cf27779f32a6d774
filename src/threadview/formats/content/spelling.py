"""What reading and editing need to know about the blocks of a format."""

from abc import ABC, abstractmethod
from enum import Enum, auto

from threadview.formats.objects import Fields
from threadview.thread.entry import Call, Media, Reasoning

Block = Fields

NO_SIGNATURE = "skip_thought_signature_validator"
"""Gemini wants a signature on a call, and takes this one in place of a lost one."""


class BlockKind(Enum):
    TEXT = auto()
    DOCUMENT = auto()
    """Text inside a block that gives it a meaning of its own, such as a source that can be cited."""
    MEDIA = auto()
    CALL = auto()
    RESULT = auto()
    REASONING = auto()
    OTHER = auto()
    """Anything else. It is counted as its JSON, and sent whole or not at all."""


class Spelling(ABC):
    """Each method that takes a block is given only blocks of the kind that it names."""

    reasoning_needs_next = False
    """Whether a reasoning block is refused without the block that followed it."""

    @abstractmethod
    def fields(self, block: object) -> Block:
        """A block as a mapping, whether it was given as one, as an SDK's object or as a bare string."""

    @abstractmethod
    def kind(self, block: Block) -> BlockKind: ...

    @abstractmethod
    def text(self, block: Block) -> str:
        """The text of a text block or a document."""

    @abstractmethod
    def with_text(self, block: Block, text: str) -> Block: ...

    @abstractmethod
    def new_text(self, text: str) -> Block: ...

    @abstractmethod
    def media(self, block: Block) -> Media: ...

    @abstractmethod
    def call(self, block: Block) -> Call: ...

    @abstractmethod
    def call_id(self, block: Block) -> str:
        """The id alone, without the cost of writing out the arguments."""

    @abstractmethod
    def with_call(self, block: Block, call: Call) -> Block: ...

    @abstractmethod
    def reasoning(self, block: Block, kind: BlockKind) -> Reasoning | None:
        """The thoughts or the signature that a block of any kind carries."""

    @abstractmethod
    def unsigned(self, block: Block, kind: BlockKind) -> Block:
        """A block of any kind, as it must be once its message's reasoning is left out."""

    def opaque(self, block: Block, kind: BlockKind) -> Block | None:
        """What is billed of an unknown block, or of a document beside its text."""
        return block
