import subprocess
import sys

PROGRAM = """
import importlib, pkgutil, sys
import simulator.report

for module in pkgutil.walk_packages(simulator.report.__path__, "simulator.report."):
    importlib.import_module(module.name)
print(sorted({"simulator.report.sections.betting", "matplotlib", "jinja2"} & set(sys.modules)))
"""


def test_importing_the_report_loads_nothing_that_draws():
    printed = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=True).stdout
    assert printed.strip() == "['simulator.report.sections.betting']"
