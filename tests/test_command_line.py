import json
import subprocess
import sys

import pytest

from exact_bayes import __version__
from exact_bayes.cli.main import main


def test_the_main_job_prints_both_examples():
    run = subprocess.run([sys.executable, "-m", "exact_bayes"], capture_output=True, check=True)
    for figure in ("1/33", "13/33", "p10 = 1/5", "0.894955398365939"):
        assert figure.encode() in run.stdout


@pytest.mark.parametrize(
    ("words", "value"),
    [
        ("hardy-weinberg 298 489 213", "0.894955398365939"),
        ("Hardy_Weinberg MN:489 MM:298 NN:213", "0.894955398365939"),
        ("hardy-weinberg 0;3,1;5,18,1;3,7,5,2", "0.0352980228278256"),
        ("hardy-weinberg 5,5,10 --prior jeffreys --reference flat --digits 5", "0.094588"),
        ("independence [[8,2],[1,5],[0,0]] keep-empty=true --digits 12", "0.338141223532"),
        ("normal-mean 1.2,2.4,1.3,1.3,0,1,1.8,0.8,4.6,1.4 mu=0", "0.00894271141927738"),
        ("dirichlet 6 6 11 -H p2^2=4*p1*p3", "0.0862692039788074"),
        ("beta 6 1 --hypothesis p=0.4 --digits 4", "0.004096"),
        ("density x^5 x=0,1 --hypothesis x=0.4 --digits 4", "0.004096"),
    ],
)
def test_evalue_as_json_and_as_text(words, value, capsys):
    assert main(["evalue", *words.split(), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["value"] == value
    assert main(["evalue", *words.split()]) == 0
    assert f"e-value {value} in favour of H" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("evalue hardy-wienberg 1 2 3", "Did you mean 'hardy_weinberg'"),
        ("evalue beta 6 1", "'hypothesis'"),
        ("evalue proportion 5 20 colour=red", "It takes successes"),
        ("split 1.2 0.9 0.1", "above 1"),
        ("check no-such-file.md", "no-such-file.md"),
    ],
)
def test_bad_input_exits_with_2_and_a_message(words, cause, capsys):
    assert main(words.split()) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("command", [[], ["split"], ["evalue"], ["check"]])
def test_help_and_version(command, capsys):
    for flag, expected in (("--help", "usage: exact-bayes"), ("--version", __version__)):
        with pytest.raises(SystemExit) as stop:
            main([*command, flag])
        assert stop.value.code == 0 and expected in capsys.readouterr().out
