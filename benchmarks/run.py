"""Prints the measurements as Markdown tables: python benchmarks/run.py [INPUT ...]"""

import argparse
import os
import warnings

PARTS = ("speed", "moves", "joint", "recourse", "scale", "interface", "canvas", "errors")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "inputs",
        nargs="*",
        default=["small", "large", "wide"],
        help="small, large, wide, or any data file that Orange reads (default: the first three)",
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rows", type=int, help="judge at most this many rows")
    arguments = parser.parse_args()
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    os.environ["QT_LOGGING_RULES"] = "*.warning=false"
    warnings.showwarning = lambda *_, **__: None

    import canvas
    import common
    import errors
    import interface
    import joint
    import moves
    import recourse
    import scale
    import speed

    per_input = [
        part for part in (speed, moves, joint, recourse) if part.__name__ in arguments.only
    ]
    for name, training, judged in common.inputs(
        arguments.inputs if per_input else [], arguments.rows
    ):
        features = len(common.numeric_features(judged))
        print(
            f"## {name}: {len(training)} rows to train, {len(judged)} judged, {features} nudged\n"
        )
        for part in per_input:
            part.run(training, judged)
    for part in (scale, interface, canvas, errors):
        if part.__name__ in arguments.only:
            print(f"## {part.__doc__}\n")
            part.run()


if __name__ == "__main__":
    main()
