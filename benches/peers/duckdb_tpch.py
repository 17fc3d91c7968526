"""Times DuckDB on the tables that `cargo run --release --example tpch -- --export FOLDER` wrote."""

import sys
import time
from pathlib import Path

import duckdb

TABLES = {
    "items": "o INT, supplier INT, price INT, shipped INT, quantity UTINYINT, discount UTINYINT,"
    " tax UTINYINT, flag UTINYINT, status UTINYINT",
    "orders": "o INT, customer INT, placed INT, priority INT",
    "customers": "customer INT, nation UTINYINT, segment UTINYINT",
    "suppliers": "supplier INT, nation UTINYINT",
    "nations": "nation UTINYINT, region UTINYINT",
}
REVENUE = "price::BIGINT * (100 - discount)"
QUERIES = {
    6: """SELECT sum(price::BIGINT * discount) FROM items WHERE shipped >= 8766 AND shipped < 9131
        AND discount BETWEEN 5 AND 7 AND quantity < 24""",
    1: f"""SELECT flag, status, sum(quantity), sum(price), sum({REVENUE}),
        sum({REVENUE} * (100 + tax)), sum(discount), count(*)
        FROM items WHERE shipped <= 10471 GROUP BY ALL ORDER BY ALL""",
    3: f"""SELECT o, sum({REVENUE}) AS revenue, placed, priority
        FROM customers JOIN orders USING (customer) JOIN items USING (o)
        WHERE segment = ascii('B') AND placed < 9204 AND shipped > 9204
        GROUP BY ALL ORDER BY revenue DESC, placed LIMIT 10""",
    5: f"""SELECT nation, sum({REVENUE}) AS revenue
        FROM nations JOIN customers USING (nation) JOIN orders USING (customer)
        JOIN items USING (o) JOIN suppliers USING (supplier, nation)
        WHERE region = 2 AND placed >= 8766 AND placed < 9131 GROUP BY ALL ORDER BY revenue DESC""",
}
RUNS = 10


def main(folder: Path) -> None:
    database = duckdb.connect()
    for name, columns in TABLES.items():
        database.execute(f"CREATE TABLE {name} ({columns})")
        database.execute(f"INSERT INTO {name} FROM read_csv(?)", [str(folder / f"{name}.csv")])
    threads = database.sql("SELECT current_setting('threads')").fetchall()[0][0]
    print(f"DuckDB {duckdb.__version__}, {threads} threads")
    for number, query in QUERIES.items():
        times = []
        for _ in range(RUNS):
            start = time.perf_counter()
            rows = database.execute(query).fetchall()
            times.append(time.perf_counter() - start)
        print(f"query {number}: {min(times) * 1e3:.3f} ms, first row {rows[0]}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
