# Fieldgate's own gate, over the example ticket extractor.
eval_set: examples/tickets/cases.jsonl
eval_set_sha256: 7b23c9717f5969c87c8e26a3c72c3da771e9ffe2f79a86eaf27a921b4355f5c9
system: {python: "examples.tickets.extractor:extract"}
fields:
  category: {grader: exact, baseline: 0.9166}
  priority: {grader: exact, tolerance: 0.02, min: 0.80, baseline: 0.8666}
  customer_email: {grader: exact, normalize: email, baseline: 1.0}
  summary: {grader: semantic, baseline: 0.9166}
