import doctest


def test_the_manual(request, monkeypatch):
    monkeypatch.chdir(request.config.rootpath)
    # A closing fence would be taken for output.
    text = (request.config.rootpath / "docs/python.md").read_text().replace("\n```\n", "\n\n")
    test = doctest.DocTestParser().get_doctest(text, {}, "python.md", "docs/python.md", 0)
    result = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test)
    assert result.failed == 0
    assert result.attempted == text.count("\n>>> ") > 0
