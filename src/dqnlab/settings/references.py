from dqnlab.settings.project import ResolvedStudy


def check_report(study: ResolvedStudy) -> None: ...
