from threadview import Memory
from threadview.formats.content.editing import edit_blocks
from threadview.formats.content.reading import read_content
from threadview.formats.content.typed import TYPED
from threadview.thread.entry import Entry


def test_text_added_round_a_document_stands_on_either_side_of_it_and_before_the_calls():
    document = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "Terms."}}
    call = {"type": "tool_use", "id": "call_1", "name": "read", "input": {}}
    before = read_content(Entry("assistant"), [document, call], TYPED)
    edited = edit_blocks([document, call], before, before._replace(text="First.\nTerms.\nLast."), TYPED)
    assert edited == [TYPED.new_text("First."), document, TYPED.new_text("Last."), call]


def test_a_text_block_with_no_type_is_shortened_as_text_and_keeps_its_form():
    question = "Which port does it use?\n" + "A line of the log, which goes on.\n" * 900
    view = Memory(budget=500).view([{"role": "user", "content": [{"text": question}]}])
    [block] = view.messages[-1]["content"]
    assert block.keys() == {"text"}
    assert "Which port does it use?" in block["text"]
    assert view.report.upper <= 500
