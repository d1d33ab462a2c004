"""Reading back what a Prefect server holds. It records task runs, logs and events a little late."""

import time

import httpx


def until(look, *, seconds=240):
    """The first true answer that `look` gives."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.3)
    return found


class Api:
    def __init__(self, environment):
        self.url = environment["PREFECT_API_URL"]
        self.auth = tuple(environment["PREFECT_API_AUTH_STRING"].split(":", 1))
        # A client is slow to make, and a kept connection may be closed just as it is used.
        limits = httpx.Limits(max_keepalive_connections=0)
        self.client = httpx.Client(base_url=self.url, auth=self.auth, timeout=60, limits=limits)

    def post(self, path, **body):
        """Prefect answers 503 while its SQLite database is busy, and its own client asks again."""
        while (answer := self.client.post(path, json=body)).status_code == 503 and self.is_up():
            time.sleep(0.3)
        return answer.raise_for_status().json()

    def is_up(self):
        try:
            return self.client.get("health").is_success
        except httpx.TransportError:
            return False

    def of_run(self, kind, run):
        """A flow run's task_runs or artifacts."""
        return self.post(f"{kind}/filter", flow_runs={"id": {"any_": [str(run)]}})

    def events(self, name):
        """The events of the study of this name, oldest first."""
        wanted = {"resource": {"labels": {"linkqa.study": name}}, "order": "ASC"}
        return self.post("events/filter", filter=wanted)["events"]

    def runs(self, flow):
        return self.post("flow_runs/filter", flows={"name": {"any_": [flow]}})

    def states(self, flow):
        """The names of the flow's runs and of their states, in order."""
        return sorted((run["name"], run["state_name"]) for run in self.runs(flow))

    def deployment(self, flow):
        found = self.post("deployments/filter", flows={"name": {"any_": [flow]}})
        return found[0] if found else None

    def run_deployment(self, flow, **parameters):
        """Start the flow's deployment, and return the run's final state."""
        path = f"deployments/{self.deployment(flow)['id']}/create_flow_run"
        wanted = {"id": {"any_": [self.post(path, parameters=parameters)["id"]]}}
        wanted["state"] = {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}
        return until(lambda: self.post("flow_runs/filter", flow_runs=wanted))[0]["state"]
