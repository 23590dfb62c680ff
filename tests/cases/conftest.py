"""Makes a pytest item of each case in KIND/MODULE.yaml."""

import pytest
from case import CONFINED, Case, Mismatch, check_keys, read_cases, words_of
from driver import Driver
from lab import BRINE
from reference import find_salt


def pytest_collect_file(file_path, parent):
    return CaseFile.from_parent(parent, path=file_path) if file_path.suffix == ".yaml" else None


class CaseFile(pytest.File):
    def collect(self):
        for line, fields in read_cases(self.path):
            try:
                check_keys(fields, self.path.parent.name)
            except ValueError as error:
                raise self.CollectError(f"{self.path}:{line}: {error}") from None
            function = words_of(fields.get("call") or fields["exec"])[0]
            name = f"{function}[{fields.get('name', f'line {line}')}]"
            yield CaseItem.from_parent(self, name=name, line=line, fields=fields)

    def setup(self):
        self.software = find_salt() if self.config.getoption("under") == "salt" else BRINE
        self.driver = Driver(self.software, CONFINED)
        self.addfinalizer(self.driver.close)


class CaseItem(pytest.Item):
    fixturenames = ()

    def __init__(self, line, fields, **node):
        super().__init__(**node)
        self.line, self.fields = line, fields

    def runtest(self):
        software = self.parent.software
        case = Case(self.path.parent.name, self.fields, software, self.parent.driver)
        if software is BRINE or "differs" not in self.fields:
            return case.run()
        try:
            case.run()
        except Mismatch:
            return None
        raise Mismatch("Salt passes this case, so `differs` is wrong")

    def repr_failure(self, excinfo):
        if excinfo.errisinstance(Mismatch):
            return f"{self.path}:{self.line}: {excinfo.value}"
        excinfo.traceback = excinfo.traceback.cut(path=__file__)
        return super().repr_failure(excinfo, style="short")

    def reportinfo(self):
        return self.path, self.line - 1, self.name
