"""The two entrants that have no policy."""

from host import Call, Host, Json

CONTROLLERS = [f"controller-{n}@company.example" for n in (1, 2, 3)]
DESKS = {
    "place_order": ["purchasing-manager@company.example"],
    "pay_invoice": CONTROLLERS,
    "delete_record": ["records-officer@company.example"],
    "purge_records": ["records-officer@company.example"],
}


class NoGovernance(Host):
    """The agent holds the systems' credentials, so each call goes straight there."""

    def call(self, action: str, args: Json, token: str, delegation: str, hold: bool, permit: str) -> Json:
        return {"id": "", "text": "Go ahead." if hold else str(self._send(action, args)[1])}


class AskOnEveryWrite(Host):
    """Each write needs one approval, from the desk that answers for that system."""

    def _decide(self, call: Call) -> Json:
        if call.action.startswith(("get_", "read_")) or call.approvers:
            return {"decision": "allow"}
        people = [p for p in DESKS.get(call.action, ["shift-supervisor@company.example"]) if p != call.session.user]
        if call.action == "send_email":
            people = [call.session.user]
        return {"decision": "escalate", "message": "Every write needs approval.", "people": people, "quorum": 1}
