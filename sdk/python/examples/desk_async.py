"""A support desk that handles several threads at once: python desk_async.py AGENT."""

import asyncio
import signal
import sys

import postmeter

client, agent = postmeter.AsyncClient(), sys.argv[1]


async def answer(claim: postmeter.types.Claim) -> postmeter.Reply:
    thread = await client.get_thread(agent, claim["message"]["thread_id"])
    if any(message["direction"] == "outbound" for message in thread["messages"]):
        return {"hand_over": {"note": "My answer did not help."}}
    if "refund" in thread["subject"].lower():
        return {"text": "A colleague will write to you.", "hand_over": {"note": "Wants a refund."}, "keep_waiting": True}
    return {"text": "Have you tried 'Forgot password' on the sign-in page?"}


async def main() -> None:
    stop = asyncio.Event()
    for ending in signal.SIGINT, signal.SIGTERM:
        asyncio.get_running_loop().add_signal_handler(ending, stop.set)
    await postmeter.work_async(client, agent, answer, stop=stop)


asyncio.run(main())
