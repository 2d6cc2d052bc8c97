# Fieldgate's own gate, over the example ticket extractor.
eval_set: examples/tickets/cases.jsonl
eval_set_sha256: 711da3e649e36483fbfaf4814c7508ac2b3f2b1d887f914cc7bfb61ba1884f79
system: {python: "examples.tickets.extractor:extract"}
fields:
  category: {grader: exact, baseline: 0.9166}
  priority: {grader: exact, tolerance: 0.02, min: 0.80, baseline: 0.8666}
  customer_email: {grader: exact, normalize: email, baseline: 1.0}
  summary: {grader: semantic, baseline: 0.9166}
