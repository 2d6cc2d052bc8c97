# Nested output, lists of records and a schema: gate check --config examples/invoices/thresholds.yaml
eval_set: cases.yaml
eval_set_sha256: a15109b833ecd74c0f1bbfc9880c35153c8f111b95c066416baa9ce7bf7cfeb1
system: {python: "invoice_extractor:extract"}
fields:
  valid: {grader: schema, file: output.schema.json, baseline: 1.0}
  vendor.name: {grader: exact, normalize: text, baseline: 1.0}
  number: {grader: exact, baseline: 1.0}
  date: {grader: exact, normalize: date, baseline: 1.0}
  total: {grader: exact, normalize: number, abs_tolerance: 0.01, baseline: 1.0}
  lines:
    grader: records
    baseline: 0.8611
    fields:
      item: {grader: exact, normalize: text}
      quantity: {grader: exact}
      price: {grader: exact, normalize: number, abs_tolerance: 0.005}
