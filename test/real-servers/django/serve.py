"""Usage: serve.py PORT TOKEN METRICS_PATH. Seeds the database, writes the ORM's metrics and serves on loopback."""
import json
import os
import sys
from pathlib import Path

import django
from django.core.management import call_command

os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
django.setup()

from billing.reports import compute_metrics
from billing.seed import seed_database

port, token_key, metrics_path = sys.argv[1:]
call_command("migrate", run_syncdb=True, verbosity=0)
seed_database(token_key)
Path(metrics_path).write_text(json.dumps(compute_metrics()))
call_command("runserver", f"127.0.0.1:{port}", use_reloader=False)
