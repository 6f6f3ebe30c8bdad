# Card fraud. Try it on the sample:  monitor replay --config configs/fraud.yaml
#
# Fraud is rare, so a model that flags nothing is still right most of the time: accuracy hides the
# failure that matters. A missed fraud costs its whole amount, so watch recall, weighted by amount.
models:
  fraud:
    positive: fraud
    classes: {fraud: [1, chargeback], legit: [0]}   # the model says 1 or 0, the ledger uses words
    fields:
      time: ts
      prediction: output.class
      label: outcome
      weight: amount            # recall becomes the share of fraudulent money that was stopped
    betas: [1, 2]               # F2 counts recall twice as much as precision
    windows:
      6h: {last: 6h}
      recent: {half_life: 2h}
    sources:
      - file: ${FRAUD_LOG:-samples/fraud.jsonl}
    alerts:
      - name: RecallLow
        metric: recall
        window: 6h
        below: 0.7
        for: 15m                # one large miss should not wake anyone
        resolve_at: 0.8         # nor should a value that wobbles around the limit, again and again
        labels: {severity: page}
        annotations: {summary: Over 30% of fraudulent money is getting through.}
