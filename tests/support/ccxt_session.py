"""Run by ccxt's own Python, given two configurations. Prints what it saw, for the test to check."""

import asyncio
import json
import sys
from pathlib import Path

import ccxt
import ccxt.pro

SYMBOLS = {
    "spot": "BTC/USD",
    "swap": "BTC/USD:USD",
    "future": "BTC/USD:USD-990326",
    "option": "BTC/USD:USD-990326-110-C",
}


async def main(settings):
    maker, taker = bots = [ccxt.pro.bybit(each) for each in settings]
    try:
        async with asyncio.timeout(90):
            for bot in bots:
                bot.enableRateLimit = False
                await bot.load_markets()
            assert {m["type"]: symbol for symbol, m in maker.markets.items()} == SYMBOLS
            for kind, symbol in SYMBOLS.items():
                await trade(maker, taker, kind, symbol)
            await batches_and_retries(maker)
            await stops_and_mistakes(taker)
            return {
                "addresses": [maker.urls[mode] for mode in ("api", "test", "demotrading")],
                "accounts": [await statement(bot) for bot in bots],
            }
    finally:
        await asyncio.gather(*(bot.close() for bot in bots))


async def until(watch, holds):
    while not holds(seen := await watch()):
        pass
    return seen


async def watching(bot, watch, holds):
    """Starts a watch, and returns its task once the server has had the subscription."""
    task = asyncio.create_task(until(watch, holds))
    await asyncio.sleep(0)
    await bot.fetch_time()
    return task


async def trade(maker, taker, kind, symbol):
    price = round((await maker.fetch_ticker(symbol))["markPrice"] or 100)
    await taker.watch_order_book(symbol)
    await taker.watch_ticker(symbol)
    if kind == "spot":
        await taker.watch_positions()  # logs in, and answers at once from REST

    def has(**terms):
        wanted = (terms | {"symbol": symbol}).items()
        return lambda rows: any(row.items() >= wanted for row in rows)

    watches = [
        (lambda: taker.watch_order_book(symbol), lambda book: book["asks"] == [[price, 1]]),
        (lambda: taker.watch_ticker(symbol), lambda _: taker.tickers[symbol]["last"] == price),
        (lambda: taker.watch_trades(symbol), has(price=price, amount=2, side="buy")),
        (lambda: taker.watch_ohlcv(symbol), lambda rows: rows[-1][1:] == [*[price] * 4, 2]),
        (lambda: taker.watch_orders(symbol), has(status="closed", filled=2, average=price)),
        (lambda: taker.watch_my_trades(symbol), has(cost=2 * price, takerOrMaker="taker")),
        (taker.watch_balance, lambda balance: balance["USD"]["total"] < 100_000),
    ]
    if kind != "spot":
        watches.append((taker.watch_positions, has(side="long", contracts=2, entryPrice=price)))
    tasks = [await watching(taker, *each) for each in watches]

    id = (await maker.create_limit_sell_order(symbol, 5, price + 1, {"postOnly": True}))["id"]
    await maker.edit_order(id, symbol, "limit", "sell", 3, price)
    assert (await taker.fetch_order_book(symbol))["asks"] == [[price, 3]]
    await taker.create_market_buy_order(symbol, 2)
    _, waiting = await asyncio.wait(tasks, timeout=20)
    assert not waiting, f"{symbol}: nothing came for watches {sorted(map(tasks.index, waiting))}"
    await asyncio.gather(*tasks)

    assert has(id=id, amount=3, filled=2, remaining=1)(await maker.fetch_open_orders(symbol))
    await maker.cancel_order(id, symbol)
    assert has(status="canceled", filled=2)([await maker.fetch_order(id, symbol)])
    assert has(id=id)(await maker.fetch_canceled_orders(symbol))
    assert has(amount=2, type="market")(await taker.fetch_closed_orders(symbol))
    assert has(price=price, amount=2)(await taker.fetch_trades(symbol))
    assert has(last=price, baseVolume=2)((await taker.fetch_tickers([symbol])).values())
    assert (await taker.fetch_ohlcv(symbol, "30m"))[-1][1:] == [*[price] * 4, 2]
    assert (await taker.fetch_trading_fee(symbol))["taker"] == 0.0005


async def batches_and_retries(bot):
    swap = SYMBOLS["swap"]
    buy = {"symbol": swap, "type": "limit", "side": "buy", "amount": 1, "price": 99}
    first, refused, last = await bot.create_orders([buy, buy | {"amount": 50_000}, buy])
    assert (first["symbol"], refused["status"]) == (swap, "rejected")
    await bot.edit_orders([buy | {"id": last["id"], "price": 98}])
    cancelled = await bot.cancel_orders([first["id"], "999999"], swap)
    assert {each["id"]: each["status"] for each in cancelled} == {
        first["id"]: None,
        None: "rejected",
    }
    assert [each["price"] for each in await bot.fetch_open_orders(swap)] == [98]

    # Twins of one millisecond look like a replay. A retry is signed afresh.
    stamps, bot.nonce = [bot.nonce()] * 2, lambda: stamps.pop() if stamps else bot.milliseconds()
    for _ in range(2):
        await bot.create_limit_buy_order(swap, 1, 97, {"maxRetriesOnFailure": 1})
    assert len(await bot.cancel_all_orders(swap)) == 3


async def stops_and_mistakes(bot):
    swap, spot = SYMBOLS["swap"], SYMBOLS["spot"]
    await bot.set_leverage(5, swap)
    assert (await bot.fetch_position(swap))["leverage"] == 5
    assert [t["maxLeverage"] for t in (await bot.fetch_leverage_tiers())[swap]] == [50, 25, 10]
    await bot.create_order(swap, "market", "sell", 2, None, {"stopLossPrice": 95})
    [stop] = await bot.fetch_open_orders(params={"trigger": True})
    assert (stop["symbol"], stop["stopLossPrice"]) == (swap, 95)
    assert [each["id"] for each in await bot.cancel_all_orders()] == [stop["id"]]
    for error, call in [
        (ccxt.OrderNotFound, bot.cancel_order(stop["id"], swap)),
        (ccxt.InsufficientFunds, bot.create_limit_buy_order(spot, 5000, 100)),
        (ccxt.InsufficientFunds, bot.create_limit_buy_order(swap, 50_000, 100)),
        (ccxt.InvalidOrder, bot.create_limit_buy_order(spot, 1, 200)),
        (ccxt.InvalidOrder, bot.create_take_profit_order(swap, "market", "sell", 1, None, 110)),
    ]:
        [raised] = await asyncio.gather(call, return_exceptions=True)
        assert isinstance(raised, error), raised


async def statement(bot):
    trades = [t for symbol in SYMBOLS.values() for t in await bot.fetch_my_trades(symbol)]
    positions = [*await bot.fetch_positions(), *await bot.fetch_positions([SYMBOLS["option"]])]
    return {
        "totals": (await bot.fetch_balance())["total"],
        "fees": [[trade["fee"]["currency"], trade["fee"]["cost"]] for trade in trades],
        "costs": [trade["cost"] for trade in trades],
        "positions": [[each["side"], each["contracts"]] for each in positions],
    }


if __name__ == "__main__":
    configurations = [json.loads(Path(file).read_text()) for file in sys.argv[1:]]
    print(json.dumps(asyncio.run(main(configurations))))
