"""What one would write without this project. Run as: peers.py NAME FILE"""

import sys


def river_pipeline(path):
    """Three windows overall and for each value of the segment. It leaves the scores unused."""
    from collections import defaultdict
    from datetime import datetime, timedelta

    import orjson
    from river import metrics, utils

    def windows():
        return (
            metrics.ConfusionMatrix(),
            utils.Rolling(metrics.ConfusionMatrix, window_size=1000),
            utils.TimeRolling(metrics.ConfusionMatrix, period=timedelta(hours=1)),
        )

    overall, by_country = windows(), defaultdict(windows)
    with open(path, "rb") as lines:  # noqa: PTH123
        for line in lines:
            record = orjson.loads(line)
            label, prediction, time = record["label"], record["prediction"], record["time"]
            if isinstance(time, str):
                time = datetime.fromisoformat(time).replace(tzinfo=None)
            else:
                time = datetime.fromtimestamp(time)
            for everything, last, hour in (overall, by_country[record["country"]]):
                everything.update(label, prediction)
                last.update(label, prediction)
                hour.update(label, prediction, t=time)
    print(metrics.Recall(cm=overall[0]).get())


def pandas_report(path):
    import pandas as pd
    from sklearn.metrics import classification_report

    frame = (pd.read_parquet if path.endswith(".parquet") else pd.read_csv)(path)
    print(classification_report(frame["label"], frame["prediction"]))


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2])
