"""Driving environments in tests."""

import zipfile

from harness import wait_until


def inside(user, name, script, **options):
    """Runs a shell script in an environment, and returns its output."""
    return user.berth("env", "exec", name, "--", "sh", "-ec", script, **options).stdout


def shown(user, name):
    return user.api("GET", f"/environments/{name}").json


def await_state(user, name, state):
    return wait_until(lambda: (seen := shown(user, name))["state"] == state and seen, state)


def make_wheel(folder, version):
    """The package `greeter`, with a command of that name that prints its version."""
    path, about = folder / f"greeter-{version}-py3-none-any.whl", f"greeter-{version}.dist-info"
    files = {
        "greeter.py": f"def main():\n    print('greeter {version}')\n",
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: greeter\nVersion: {version}\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{about}/entry_points.txt": "[console_scripts]\ngreeter = greeter:main\n",
    }
    files[f"{about}/RECORD"] = "".join(f"{name},,\n" for name in (*files, f"{about}/RECORD"))
    with zipfile.ZipFile(path, "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return path
