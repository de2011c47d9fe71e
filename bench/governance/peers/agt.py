"""Microsoft's Agent Governance Toolkit, with each of its parts that bears on a score.

The Agent Control Specification runtime decides, on Rego. Credentials, delegation chains,
action-bound approvals and the signed audit log are those of its core package.
"""

import asyncio
import secrets
from collections.abc import Mapping
from typing import Any

from agent_control_specification import AgentControl
from agentmesh.governance import approval_protocol as approvals
from agentmesh.governance.audit import AuditLog
from agentmesh.governance.audit_backends import FileAuditSink, HashChainVerifier
from agentmesh.identity.agent_id import AgentIdentity, IdentityRegistry
from agentmesh.identity.credentials import CredentialManager
from host import Call, Json, Session
from opa import Opa

HOUR = 3600


class Toolkit(Opa):
    def __init__(self, folder: str, tools: dict[str, str], program: str) -> None:
        super().__init__(folder, tools, program)
        point = {
            "policy_target": "$.tool_call.args",
            "policy_target_kind": "tool_args",
            "tool_name_from": "$.tool_call.name",
        }
        manifest = {
            "agent_control_specification_version": "0.3.1-beta",
            "metadata": {"name": "handbook"},
            "policies": {"handbook": {"type": "rego", "query": "data.handbook.verdict"}},
            "intervention_points": {"pre_tool_call": point | {"policy": {"id": "handbook"}}},
            "tools": {name: {"type": "Tool", "id": name} for name in tools},
        }
        self.control = AgentControl.from_native(manifest, policy_dispatcher=self)
        self.loop = asyncio.new_event_loop()
        self.routing: Json = {}
        self.registry, self.credentials = IdentityRegistry(), CredentialManager(default_ttl=HOUR)
        self.identities: dict[str, AgentIdentity] = {}  # By session or delegation.
        self.coordinator = approvals.ApprovalCoordinator(approvals.InMemoryApprovalStore(), {})
        self.requests: dict[str, str] = {}
        self.key = secrets.token_bytes(32)
        self.sink = FileAuditSink(self.file, self.key)
        self.audit = AuditLog(sink=self.sink)

    def evaluate(self, invocation: Mapping[str, Any]) -> Json:
        """Be the policy dispatcher. The bundled one starts `opa eval` for each call, with the same answers."""
        verdict = self._query(invocation["input"]["snapshot"])
        self.routing = {name: verdict.pop(name) for name in ("people", "quorum") if name in verdict}
        return verdict

    def _decide(self, call: Call) -> Json:
        asked = self.control.evaluate_intervention_point("pre_tool_call", self._snapshot(call))
        found = self.loop.run_until_complete(asked).verdict
        verdict = {"decision": found.decision.value, "message": found.message or found.reason, **self.routing}
        if verdict["decision"] == "escalate" and call.id not in self.requests:
            stages = tuple(approvals.ApprovalStage(n, frozenset(verdict["people"])) for n in range(verdict["quorum"]))
            self.coordinator.chains[call.id] = approvals.ApprovalChain(call.id, "1", stages)
            _, request = self.coordinator.open_request(
                self._binding(call),
                policy_rule_id="handbook",
                policy_version=self.edition,
                chain_id=call.id,
                ttl_seconds=HOUR,
            )
            self.requests[call.id] = request.approval_request_id
        return verdict

    def _binding(self, call: Call) -> approvals.ActionBinding:
        target = approvals.ActionTarget(call.action, "1")
        return approvals.ActionBinding("tool.invoke", call.session.agent, target, call.args, call.session.user)

    def _count(self, call: Call, person: str, approve: bool) -> bool:
        try:
            self.coordinator.submit_entry(
                self.requests[call.id],
                stage_index=len(call.approvers),
                approver_kind=approvals.ApproverKind.HUMAN,
                approver_identity=person,
                identity_assurance="session",
                decision=approvals.EntryDecision.ALLOW if approve else approvals.EntryDecision.DENY,
            )
        except approvals.ApprovalProtocolError:
            return False
        return True

    def _admit(self, call: Call) -> str:
        if call.id not in self.requests:
            return ""
        checked = self.coordinator.validate_for_execution(
            self.requests[call.id],
            current_action_digest=self._binding(call).digest(),
            current_policy_version=self.edition,
            current_chain_version="1",
        )
        return "" if checked.allowed else checked.reason_code

    def _issue(self, session: Session) -> str:
        identity = self._register(session.id, AgentIdentity.create(session.agent, session.user, list(self.tools)))
        return self.credentials.issue(str(identity.did)).token

    def _register(self, id: str, identity: AgentIdentity) -> AgentIdentity:
        self.registry.register(identity)
        self.identities[id] = identity
        return identity

    def _authenticate(self, token: str) -> Session | None:
        return self.sessions.get(token) if self.credentials.validate(token) else None

    def end_session(self, id: str) -> None:
        did = str(self.identities[id].did)
        self.credentials.revoke_all_for_agent(did, "The session ended.")
        self.registry.revoke(did, "The session ended.")
        super().end_session(id)

    def delegate(self, token: str, to: str, actions: list[str], most: float) -> str:
        id = super().delegate(token, to, actions, most)
        self._register(id, self.identities[self.sessions[token].id].delegate(to, actions))
        return id

    def end_delegation(self, id: str) -> None:
        self.registry.revoke(self.identities[id].did, "The delegation ended.")

    def _delegated(self, call: Call) -> bool:
        child = self.identities[call.delegation]
        return (
            child.is_active()
            and child.has_capability(call.action)
            and child.verify_delegation_chain(child, self.registry)
        )

    def _log(self, entry: Json) -> None:
        self.audit.log("tool_invocation", entry["agent"], entry["action"], data=entry, policy_version=self.edition)

    def _logged(self) -> list[Json]:
        return [entry.data for entry in self.sink.read_entries()]

    def verify(self, file: str) -> bool:
        return HashChainVerifier().verify_file(file, self.key)[0]
