"""Real directories on the loopback, which speak only TLS: slapd, and Samba's Active Directory."""

import subprocess
import textwrap

from harness import PATH, require_programs, wait_until
from machine import free_port
from stores import make_certificate

BASE, MANAGER = "dc=example,dc=org", "cn=manager,dc=example,dc=org"


class Slapd:
    def __init__(self, folder):
        require_programs("slapd", "ldapmodify")
        self.folder, self.ports = folder, {"ldap": free_port(), "ldaps": free_port()}
        self.certificate, key = make_certificate(folder)
        (folder / "password").write_text("manager's\n")
        schemas = ("core", "cosine", "nis", "inetorgperson")
        settings = f"""
            modulepath /usr/lib/ldap
            moduleload back_mdb
            TLSCertificateFile {self.certificate}
            TLSCertificateKeyFile {key}
            security tls=1
            allow bind_anon_dn
            database mdb
            dbnosync
            directory {folder}
            suffix {BASE}
            rootdn {MANAGER}
            rootpw manager's
        """
        includes = "".join(f"include /etc/ldap/schema/{name}.schema\n" for name in schemas)
        (folder / "slapd.conf").write_text(includes + textwrap.dedent(settings))
        self.start()
        self.add(BASE, objectClass=["dcObject", "organization"], o="Example")

    def url(self, scheme="ldaps"):
        return f"{scheme}://127.0.0.1:{self.ports[scheme]}"

    def settings(self, scheme="ldaps", **more):
        files = {"certificate": self.certificate, "bind_password_file": self.folder / "password"}
        own = {"url": self.url(scheme), "base": BASE, "bind_dn": MANAGER}
        return {**own, **{key: str(file) for key, file in files.items()}, **more}

    def start(self):
        urls = " ".join(map(self.url, self.ports))
        command = ["slapd", "-d", "0", "-f", self.folder / "slapd.conf", "-h", urls]
        self.process = subprocess.Popen(command, env={"PATH": PATH})
        wait_until(lambda: self.change("", check=False).returncode == 0, "slapd")

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def change(self, ldif, check=True):
        command = ["ldapmodify", "-x", "-H", self.url(), "-D", MANAGER, "-w", "manager's"]
        env = {"PATH": PATH, "LDAPTLS_CACERT": self.certificate}
        done = subprocess.run(command, input=ldif, env=env, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done

    def add(self, dn, **attributes):
        listed = {k: v if isinstance(v, list) else [v] for k, v in attributes.items()}
        lines = "".join(f"{key}: {value}\n" for key, values in listed.items() for value in values)
        self.change(f"dn: {dn}\nchangetype: add\n{lines}")

    def add_person(self, name, uid, home="/nonexistent"):
        numbers = {"uidNumber": uid, "gidNumber": 5000, "homeDirectory": home}
        own = {"cn": name, "sn": name, "mail": f"{name}@example.org", "userPassword": f"{name}-pw"}
        kinds = ["inetOrgPerson", "posixAccount"]
        self.add(f"uid={name},{BASE}", objectClass=kinds, **numbers, **own)

    def add_group(self, name, gid, *members):
        self.add(f"cn={name},{BASE}", objectClass="posixGroup", gidNumber=gid, memberUid=[*members])

    def remove(self, rdn):
        self.change(f"dn: {rdn},{BASE}\nchangetype: delete\n")


class DomainController:
    """Samba's, with no service but LDAP. Its ports are the usual ones."""

    def __init__(self, folder):
        require_programs("samba", "samba-tool")
        self.folder, self.config = folder, folder / "etc/smb.conf"
        self.certificate, key = make_certificate(folder)
        (folder / "password").write_text("Reader's-1\n")
        places = ("pid directory", "ncalrpc dir", "winbindd socket directory")
        settings = {
            **{"interfaces": "127.0.0.1", "bind interfaces only": "yes", "server services": "ldap"},
            **{"tls certfile": self.certificate, "tls keyfile": key, "tls cafile": ""},
            **{place: folder / "run" / place.split()[0] for place in places},
            "log file": folder / "log",
        }
        (folder / "run").mkdir()
        (folder / "empty.conf").touch()
        self.tool(
            *("domain", "provision", f"--targetdir={folder}", "--use-rfc2307", "--host-name=dc"),
            *("--realm=EXAMPLE.ORG", "--domain=EXAMPLE", "--dns-backend=NONE"),
            *(f"--option={name}={value}" for name, value in settings.items()),
            config=folder / "empty.conf",
        )
        self.tool("user", "add", "reader", "Reader's-1")
        command = ["samba", "--foreground", "--model=single", "--configfile", self.config]
        self.process = subprocess.Popen(command, env={"PATH": PATH}, stdin=subprocess.DEVNULL)
        wait_until(self.answers, "Samba")

    def answers(self):
        command = ["ldapsearch", "-x", "-H", "ldaps://127.0.0.1", "-s", "base", "-b", ""]
        env = {"PATH": PATH, "LDAPTLS_CACERT": self.certificate}
        return subprocess.run(command, env=env, capture_output=True).returncode == 0

    def tool(self, *words, config=None):
        command = ["samba-tool", *map(str, words), f"--configfile={config or self.config}"]
        done = subprocess.run(command, env={"PATH": PATH}, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def settings(self, **more):
        files = {"certificate": self.certificate, "bind_password_file": self.folder / "password"}
        own = {"url": "ldaps://127.0.0.1", "base": BASE, "bind_dn": "reader@example.org"}
        return {"kind": "active-directory", **own, **{k: str(v) for k, v in files.items()}, **more}

    def stop(self):
        self.process.terminate()
        self.process.wait()
