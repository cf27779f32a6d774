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
