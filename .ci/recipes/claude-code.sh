node_env claude-code @anthropic-ai/claude-code@2.1.358
