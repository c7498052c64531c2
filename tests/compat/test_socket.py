"""Protocol 1 in both directions: against a transcript of the release, and against the release."""

import re

import exports
import harness
import release


def conversations():
    """(a client's command line, its request, the server's reply)"""
    for command, text in release.transcript("socket.txt").items():
        yield command, *re.fullmatch(r"> (.*\n)((?s:.*))", text).groups()


class Transcript(harness.TestCase):
    @harness.needs_root
    def test_our_server_answers_the_old_requests_as_the_release_did(self):
        server = exports.serve(self, *release.SERVED)
        for command, request, reply in conversations():
            self.assertEqual(release.shape(release.converse(server.socket, request)),
                             release.shape(reply), command)

    def test_our_clients_understand_the_old_replies(self):
        for command, request, reply in conversations():
            with self.subTest(command), release.listen(path := harness.temp_dir() / "socket") as listener:
                client = self.start(*command.split(), "--socket", path)
                with listener.accept()[0] as connection:
                    # To the release, a command without a name is one for all.
                    self.assertEqual(connection.recv(4096).decode().replace(" all\n", "\n"),
                                     request.replace(" all\n", "\n"))
                    connection.sendall(reply.encode())
                    if command == "attach -f json":
                        client.wait_for_frames(1)
                        client.stop()
                    self.assertEqual(client.wait(), 2 if "\nerror usage" in reply else 0, client.stderr())
                if "-f json" in command:
                    frame = re.search(r"^\{.*", reply, re.M)[0]
                    self.assertEqual(release.lost(command, client.stdout(), frame), [])


@harness.needs_root
@release.needs_program
class Programs(harness.TestCase):
    def work_together(self, server_program, client_program):
        actor = exports.Actor(self)
        server = exports.serve(self, "-p", actor.pid, "-d", 3600, program=server_program)
        client = {"program": client_program}

        def faults():
            frame = exports.reading(server, **client)
            event, = (each for each in frame["events"] if each["name"] == "page-faults")
            return event["state"], frame["all"]["counts"]["page-faults"]["total"]

        actor.do("faults(1000)")
        watcher = self.start("attach", "--socket", server.socket, "-f", "json", **client)
        exports.ctl(server, "disable", "page-faults", **client)
        state, total = faults()
        self.assertEqual((state, total // 100), ("disabled", 10))
        self.assertRegex(exports.ctl(server, "read", "page-faults", **client).stdout,
                         rf"\npage-faults +disabled +{total} ")
        watcher.wait_for('"name":"page-faults","state":"disabled"')
        exports.ctl(server, "reset", **client)
        self.assertEqual(faults(), ("disabled", 0))
        exports.ctl(server, "enable", "all", **client)
        self.assertEqual(faults()[0], "enabled")
        self.assertIn("nosuch", exports.ctl(server, "reset", "nosuch", status=2, **client).stderr)

        terminal = self.tmux("attach", "--socket", server.socket, size=(200, 24), **client)
        terminal.wait_for("page-faults")
        terminal.keys("D")
        harness.wait_until(lambda: faults()[0] == "disabled")
        self.assertEqual(server.stop(), 0)
        terminal.wait_for("the server has stopped")
        self.assertEqual(watcher.stop(), 0)

    def test_an_old_client_with_our_server(self):
        self.work_together(harness.BINARY, release.PROGRAM)

    def test_our_client_with_an_old_server(self):
        self.work_together(release.PROGRAM, harness.BINARY)
