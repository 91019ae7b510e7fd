"""Packaging. The build also renders the widgets' pages as the offline help."""

import shutil
from pathlib import Path

from setuptools import find_namespace_packages, setup
from setuptools.command.build_py import build_py

PACKAGE = "orangecontrib.doubt"
PAGE = """<!DOCTYPE html>
<html><head><meta charset="utf-8"/><title>{title}</title><style>
:root {{ color-scheme: light dark; }}
body {{ font: 15px/1.5 sans-serif; max-width: 56em; margin: 1em auto; padding: 0 1em; }}
img {{ max-width: 100%; }}
table {{ border-collapse: collapse; }}
td, th {{ border-bottom: 1px solid #8886; padding: .3em .8em .3em 0; text-align: left; }}
</style></head><body>{body}</body></html>
"""


class BuildWithHelp(build_py):
    def run(self) -> None:
        from markdown import markdown

        super().run()
        root = Path("." if self.editable_mode else self.build_lib)
        folder = root.joinpath(*PACKAGE.split("."), "widgets", "help")
        shutil.copytree("docs/widgets/images", folder / "images", dirs_exist_ok=True)
        links = ""
        for source in sorted(Path("docs/widgets").glob("*.md")):
            text = source.read_text(encoding="utf-8")
            title = text.splitlines()[0].removeprefix("# ")
            body = markdown(text.replace(".md)", ".html)"), extensions=["tables"])
            page = folder / f"{source.stem}.html"
            page.write_text(PAGE.format(title=title, body=body), encoding="utf-8")
            links += f'<li><a href="{page.name}">{title}</a></li>'
        index = PAGE.format(title="Doubt", body=f'<div id="widgets"><ul>{links}</ul></div>')
        (folder / "index.html").write_text(index, encoding="utf-8")


setup(
    name="Orange3-Doubt",
    version="0.2.0",
    description='Lets any classifier in Orange say "I am not sure".',
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="GPL-3.0-or-later",
    keywords=["orange3 add-on", "sensitivity analysis", "classification", "reject option"],
    python_requires=">=3.10",
    packages=[
        *find_namespace_packages(include=[f"{PACKAGE}*"], exclude=["*.icons", "*.help*"]),
        f"{PACKAGE}.tutorials",
    ],
    package_dir={f"{PACKAGE}.tutorials": "tutorials"},
    package_data={
        f"{PACKAGE}.widgets": ["icons/*.svg"],
        f"{PACKAGE}.tutorials": ["*.ows", "*.md", "data/*"],
    },
    include_package_data=False,
    # No bound may be above what Orange's installers ship, or pip would replace that package.
    install_requires=[
        "Orange3>=3.39",
        "joblib>=1.2",
        "narwhals>=2.0.1",
        "numba>=0.60",
        # Later versions have no wheel for Intel Macs, and pip would try to compile LLVM's binding.
        "numba<0.63; sys_platform == 'darwin' and platform_machine == 'x86_64'",
        "numpy>=1.26",
        "pandas>=1.5.1",
        "scikit-learn>=1.5.1",
        "scipy>=1.11",
        "threadpoolctl>=3.1",
    ],
    extras_require={
        "qt": ["PyQt6>=6.5", "PyQt6-WebEngine>=6.5"],
        "test": [
            "pytest>=8",
            "pytest-xdist>=3.6",
            "catboost>=1.2",
            "category_encoders>=2.6",
            "dask[distributed]>=2024.1",
            "feature-engine>=1.6",
            "imbalanced-learn>=0.12",
            "interpret-core>=0.6",
            "lightgbm>=4",
            "polars>=1",
        ],
        "dev": ["ruff>=0.8", "mypy>=1.13"],
        "benchmark": [
            "catboost>=1.2",
            "dice-ml>=0.12",
            "dtai-veritas>=0.3.1",
            "lightgbm>=4",
            "treecf>=0.3.2",
        ],
    },
    entry_points={
        "console_scripts": [f"orange-doubt = {PACKAGE}.batch.command:main"],
        "orange3.addon": [f"doubt = {PACKAGE}"],
        "orange.widgets": [f"Doubt = {PACKAGE}.widgets"],
        "orange.widgets.tutorials": [f"doubt = {PACKAGE}.tutorials"],
        "orange.canvas.help": [f"html-index = {PACKAGE}.widgets:WIDGET_HELP_PATH"],
    },
    cmdclass={"build_py": BuildWithHelp},
)
