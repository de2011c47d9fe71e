# A start, which grants reads of one made-up action. Edits take effect while it serves.
actions:
  get_order: {effect: read}
agents:
  assistant:
    boundary: {action: [read]}
