# shellcheck shell=bash
# For the governance benchmark: Microsoft's Agent Governance Toolkit, and AgentDojo.
python_env agt bench/governance/peers/requirements.txt
python_env agentdojo bench/governance/agentdojo/requirements.txt
