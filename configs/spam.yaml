# A spam filter. Try it on the sample:  monitor replay --config configs/spam.yaml
#
# Spam in the inbox is a nuisance, but a real message in the spam folder is lost. So precision
# pages someone, and recall only opens a ticket.
models:
  spam:
    positive: spam
    betas: [0.5]                # F0.5 counts precision twice as much as recall
    windows:
      300: {last: 300}          # a count window is as steady at night as at noon
    sources:
      - file: ${SPAM_LOG:-samples/spam.jsonl}
    alerts:
      - name: RealMailLost
        metric: precision
        window: 300
        below: 0.9
        resolve_at: 0.95
        labels: {severity: page}
      - name: SpamGettingThrough
        metric: recall
        window: 300
        below: 0.7
        for: 200                # outcomes
        labels: {severity: ticket}
