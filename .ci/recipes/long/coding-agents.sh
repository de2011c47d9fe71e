node_env coding-agents @openai/codex@0.177.3 @google/gemini-cli@0.72.0
