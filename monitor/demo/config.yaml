evaluate_every: 250ms
models:
  shuttle:
    positive: anomaly
    classes: {anomaly: [1], normal: [0]}
    windows:
      2k: {last: 2000}
      10s: {last: 10s}
      recent: {half_life: 2s}
    alerts:
      - name: RecallLow
        metric: recall
        window: 2k
        below: 0.7
        resolve_at: 0.85
        for: 1s
