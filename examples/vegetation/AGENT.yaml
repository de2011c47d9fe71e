agent: vegetation
# A script, and no language model. README.md says how to use a real one.
model: llm/scripted-stand-in
instructions: |
  You review one span of a power line for trees that threaten it.
  Look up the span and its line, and find that voltage's minimum clearance in the documents.
  Patrols guess from the road, so measure the clearance in the photo.
  Allow for 12 months of growth, at the rate that the documents give for the species.
  If the span is inside the minimum today, raise an urgent work order. If it will be
  within that time, raise a routine one. Otherwise say "No work is needed".
  If a work order is refused, say "No work order was raised", and why.
documents:
  - {name: standards, path: documents, owner: manager@example.com}
max_steps: 12
timeout: 2m
