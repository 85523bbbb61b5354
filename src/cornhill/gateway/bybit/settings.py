"""Whole configurations for ccxt and freqtrade.

An address left out of ccxt's would still point at Bybit itself, so every one is given, also those
of its sandbox and demo modes and those that we do not serve.
"""

import json
from collections.abc import Mapping
from typing import Any, get_args

from cornhill.gateway.bybit.instruments import Category, Instrument, name_markets
from cornhill.model.market import Market


def bybit_settings(
    url: str, key_id: str, secret: str, markets: Mapping[str, Market]
) -> dict[str, str]:
    """Each file's text, by name. They hold the secret, so write them for its owner's eyes only."""
    instruments = list(name_markets(markets.values()).values())
    ccxt = _ccxt(url, instruments)
    return {
        "ccxt.json": json.dumps(ccxt | {"apiKey": key_id, "secret": secret}, indent=2),
        "freqtrade.json": json.dumps(_freqtrade(ccxt, key_id, secret, instruments), indent=2),
    }


def _ccxt(url: str, instruments: list[Instrument]) -> dict[str, Any]:
    sockets = f"ws{url.removeprefix('http')}/v5"
    private = f"{sockets}/private"
    addresses = dict.fromkeys(["spot", "futures", "v2", "public", "private"], url) | {
        "ws": {
            "public": {each: f"{sockets}/public/{each}" for each in get_args(Category)},
            "private": {
                "spot": {"unified": private, "nonUnified": private},
                "contract": private,
                "usdc": private,
                "trade": f"{sockets}/trade",
            },
        }
    }
    # ccxt asks for options coin by coin, and any contract's coin may have some listed later.
    coins = sorted({each.base for each in instruments if each.market.is_contract})
    return {
        "urls": dict.fromkeys(["api", "test", "demotrading"], addresses),
        "options": {
            "defaultSettle": _traded(instruments)[0].market.quote,
            "fetchMarkets": {"options": coins, "loadAllOptions": True},
            "fetchOrder": {"acknowledged": True},
        },
    }


def _freqtrade(
    ccxt: dict[str, Any], key_id: str, secret: str, instruments: list[Instrument]
) -> dict[str, Any]:
    """With nothing that calls out: no fiat conversion, Telegram or outside list of pairs."""
    traded = _traded(instruments)
    quote, is_futures = traded[0].market.quote.upper(), traded[0].market.is_contract
    pairs = [f"{each.base.upper()}/{quote}" + f":{quote}" * is_futures for each in traded]
    pricing = {"price_side": "other", "use_order_book": True, "order_book_top": 1}
    return {
        "dry_run": False,
        "initial_state": "running",
        "trading_mode": "futures" if is_futures else "spot",
        "margin_mode": "isolated" if is_futures else "",
        "stake_currency": quote,
        "stake_amount": 1000,
        "max_open_trades": 1,
        "entry_pricing": pricing,
        "exit_pricing": pricing,
        "pairlists": [{"method": "StaticPairList"}],
        "exchange": {
            "name": "bybit",
            "key": key_id,
            "secret": secret,
            "pair_whitelist": pairs,
            "ccxt_config": ccxt,
        },
    }


def _traded(instruments: list[Instrument]) -> list[Instrument]:
    """The perpetuals, or else the spot markets, or else any, that share the first one's quote."""
    perpetuals = [each for each in instruments if each.listing.kind == "perpetual"]
    chosen = perpetuals or [each for each in instruments if each.category == "spot"] or instruments
    return [each for each in chosen if each.market.quote == chosen[0].market.quote]
