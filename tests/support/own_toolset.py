"""A toolset as a user would write it, with the check kit."""

import httpx

from pytest_agentqa import Check, Observation, Toolset, check_output, step


class Store(Toolset):
    name = "store"

    @step()
    async def act(self) -> Observation:
        httpx.post(f"{await self.bench.app_url()}/act")
        return Observation(observed="asked")

    @step("check")
    async def check(self, text: str | None = None, absent: str | None = None, path: str = "/state") -> Observation:
        return check_output(self.bench, "state", await self._read(path), text=text, absent=absent)

    @step("check")
    async def has(self, words: str) -> Observation:
        seen = await self._read("/state")
        return Observation(observed=seen, check=self.bench.timeline.check("has", seen, lambda state: words in state))

    @step("check")
    async def says_nothing_of_before(self) -> Observation:
        return Observation(observed="fine", check=Check(held=True))

    async def _read(self, path):
        return httpx.get(await self.bench.app_url() + path).text


def pytest_agentqa_toolsets():
    return [Store]
