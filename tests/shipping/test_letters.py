from manual import copied


def test_patterns_and_gaps_on_presidio_and_in_a_wheel(project, shipped, corpora):
    copied(project, "letters")
    train, test = (corpora / "presidio" / f"{split}.jsonl" for split in ("train", "test"))
    metrics = project.report(f"-DTRAIN={train}", f"-DTEST={test}", name="letters.lbj")["metrics"]
    assert metrics["Tagging(Tag)"]["span_f1"] >= 0.62
    # The sample has no span of this name.
    assert project.lbjc("build", "letters.lbj").status == 0
    shipped("letters.lbj")
    code = "from letters_lbj import Detail; print(Detail.spans('Mine is 000-12-3456.')[-1].label, *Detail.labels)"
    found, *labels = shipped.python(code).split()
    assert found == "US_SSN" and "I-US_SSN" in labels
