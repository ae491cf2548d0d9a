"""`unimac-lab bench`."""

import json
from argparse import Namespace
from dataclasses import asdict

from ..bench.generate import find_target, generate
from ..bench.measure import host_arch, measure
from ..candidate_file import load
from ..errors import LabError


def run(options: Namespace) -> None:
    """Print the generated code, or else its speed."""
    candidate = load(options.candidate)
    target = find_target(options.arch or host_arch(), options.width)
    if options.emit:
        if options.json:
            raise LabError("--emit prints C, so it cannot go with --json")
        print(generate(candidate, target), end="")
        return
    timing = measure(candidate, target, options.size)
    if options.json:
        setting = {"arch": target.arch, "width": target.width, "rate": candidate.rate}
        print(json.dumps({"candidate": candidate.name, **setting, **asdict(timing)}))
        return
    bound = timing.aes_bound_gb_per_s
    print(f"candidate  {candidate.name}, rate {candidate.rate:.3g}")
    print(f"code       {target.arch}, {target.width} bits; agrees with the simulator")
    print(f"speed      {timing.gb_per_s:.1f} GB/s on {timing.size} bytes")
    print(f"AES bound  {bound:.1f} GB/s, of which that is {timing.gb_per_s / bound:.2f}")
