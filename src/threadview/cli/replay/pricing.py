"""The options by which the user gives their own prices."""

import click

from threadview.cli.options import together
from threadview.providers.prices import Prices

_EXAMPLE = "input=3,output=15,cache_read=0.3,cache_write=3.75"


class _PriceList(click.ParamType[Prices]):
    name = "prices"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> Prices:
        pairs = [pair.partition("=") for pair in value.replace("$", "").split(",")]
        try:
            return Prices(**{name.strip().replace("-", "_"): float(price) for name, _, price in pairs})
        except (TypeError, ValueError):
            self.fail(f"{value!r} is not like {_EXAMPLE}, in dollars for a million tokens.", param, ctx)


pricing_options = together(
    click.option(
        "--prices",
        metavar="LIST",
        type=_PriceList(),
        help=f"Your own, in dollars for a million tokens: {_EXAMPLE}.",
    ),
    click.option(
        "--cache-seconds",
        metavar="N",
        type=click.IntRange(min=1),
        help="How long an unused prompt stays cached. By default, as the bills show or the provider says.",
    ),
)
