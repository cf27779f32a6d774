from contextlib import asynccontextmanager, nullcontext

import pytest
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from tests.support.savers import FullSaver
from threadview.langgraph.saver import PagedSaver

BASE = {"put", "put_writes", "get_tuple", "list", "delete_thread"}


async def passed(opened, wrap):
    @checkpointer_test(name="saver")
    async def saver():
        async with opened() as inner:
            yield wrap(inner)

    report = await validate(saver)
    assert not [failure for result in report.results.values() for failure in result.failures or ()]
    return {name: result.tests_passed for name, result in report.results.items() if result.passed}


async def check(opened, capabilities):
    bare = await passed(opened, lambda inner: inner)
    assert set(bare) == capabilities
    paged = await passed(opened, PagedSaver)
    assert set(paged) == capabilities | {"prune"}
    assert {name: paged[name] for name in bare} == bare


@pytest.mark.parametrize(
    ("opened", "capabilities"),
    [
        (lambda: nullcontext(InMemorySaver()), BASE),
        (lambda: nullcontext(FullSaver()), BASE | {"copy_thread", "delete_for_runs"}),
        (lambda: AsyncSqliteSaver.from_conn_string(":memory:"), BASE),
    ],
    ids=["memory", "copying", "sqlite"],
)
async def test_conforms_wherever_the_inner_saver_does(opened, capabilities):
    await check(opened, capabilities)


@pytest.mark.service
async def test_conforms_on_postgres(postgres_url):
    @asynccontextmanager
    async def opened():
        async with AsyncPostgresSaver.from_conn_string(postgres_url) as saver:
            await saver.setup()
            yield saver

    await check(opened, BASE | {"prune"})
