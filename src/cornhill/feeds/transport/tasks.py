"""The jobs of one connection live and fail as one."""

import asyncio
from collections.abc import Coroutine


async def together(*jobs: Coroutine[None, None, None]) -> None:
    """Run the jobs until one fails, and raise its own exception."""
    try:
        async with asyncio.TaskGroup() as group:
            for job in jobs:
                group.create_task(job)
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
