"""The benchmark's aggregation in Spark Structured Streaming, a file a trigger. All rounds share one JVM."""

import json
import os
import sys
import time
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

SCHEMA = "auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, date_time TIMESTAMP"


def start_spark(work: Path) -> SparkSession:
    cores = len(os.sched_getaffinity(0))
    settings = {
        "spark.master": f"local[{cores}]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.local.dir": str(work),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": str(cores),
        # A last batch without input would only evict state, and cost Spark time.
        "spark.sql.streaming.noDataMicroBatches.enabled": "false",
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


def run_round(spark: SparkSession, bids: Path, folder: Path) -> float:
    """Streams the files from a new checkpoint, stores each batch's changed rows, and returns the seconds."""

    def store(changed: DataFrame, batch: int) -> None:
        changed.write.parquet(str(folder / "changes" / f"batch={batch}"), mode="overwrite")

    totals = (
        spark.readStream.schema(SCHEMA)
        .option("maxFilesPerTrigger", 1)
        .json(str(bids))
        .withWatermark("date_time", "2 seconds")
        .groupBy(F.window("date_time", "10 seconds"), "auction")
        .agg(F.count("*").alias("bids"), F.sum("price").alias("total"))
    )
    writer = (
        totals.writeStream.outputMode("update")
        .foreachBatch(store)
        .option("checkpointLocation", str(folder / "checkpoint"))
        .trigger(availableNow=True)
    )
    start = time.perf_counter()
    writer.start().awaitTermination()
    seconds = time.perf_counter() - start
    batches, files = len(list(folder.glob("changes/batch=*"))), len(list(bids.iterdir()))
    if batches != files:
        sys.exit(f"Spark took {files} files in {batches} batches")
    return seconds


def export(spark: SparkSession, folder: Path, path: Path) -> None:
    """Writes the latest version of each row."""
    latest = (
        spark.read.parquet(str(folder / "changes"))
        .groupBy(F.unix_seconds("window.start"), "auction")
        .agg(F.max_by("bids", "batch"), F.max_by("total", "batch"))
    )
    latest.coalesce(1).write.csv(str(folder / "latest"))
    next(folder.glob("latest/part-*.csv")).rename(path)


def main() -> None:
    bids, work, rounds = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
    spark = start_spark(work)
    folders = [work / f"round-{i}" for i in range(rounds)]
    seconds = [run_round(spark, bids, folder) for folder in folders]
    export(spark, folders[-1], work / "result.csv")
    (work / "outcome.json").write_text(json.dumps({"version": spark.version, "seconds": seconds}))
    spark.stop()


if __name__ == "__main__":
    main()
