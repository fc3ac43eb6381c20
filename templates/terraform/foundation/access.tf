resource "google_service_account" "worker" {
  account_id   = "${var.name}-gate"
  display_name = "eventgate launcher and workers for ${var.name}"
}

locals {
  worker  = google_service_account.worker.member
  dataset = google_bigquery_dataset.store.dataset_id
  writers = merge({ worker = local.worker }, { for member in var.resolvers : member => member })

  # `rejections` and `resolutions` hold payloads, and are in neither list.
  readable = jsondecode(file("${path.module}/readable.json"))
  # A condition may have only 12 logical operators, so a long list takes several grants.
  readers = merge([
    for role, members in { consumers = var.consumers, run_team = var.run_team } : merge([
      for part, names in chunklist(concat(local.readable[role], formatlist("tables/%s", var.contract_views)), 10) :
      { for member in members : "${role} ${member} ${part}" => { member = member, names = names } }
    ]...)
  ]...)
  people = setunion(var.consumers, var.run_team, var.evidence_readers, var.resolvers)
}

# The viewer's role lets the launcher find the job that an update replaces.
resource "google_project_iam_member" "worker" {
  for_each = toset([
    "roles/dataflow.worker", "roles/dataflow.viewer", "roles/bigquery.jobUser", "roles/bigquery.readSessionUser",
  ])
  project = var.project
  role    = each.value
  member  = local.worker
}

resource "google_pubsub_subscription_iam_member" "worker" {
  for_each     = toset(["roles/pubsub.subscriber", "roles/pubsub.viewer"])
  subscription = google_pubsub_subscription.gate.name
  role         = each.value
  member       = local.worker
}

resource "google_artifact_registry_repository_iam_member" "worker" {
  repository = google_artifact_registry_repository.images.name
  role       = "roles/artifactregistry.reader"
  member     = local.worker
}

resource "google_storage_bucket_iam_member" "work" {
  bucket = google_storage_bucket.work.name
  role   = "roles/storage.objectAdmin"
  member = local.worker
}

resource "google_storage_bucket_iam_member" "evidence_writers" {
  for_each = local.writers
  bucket   = google_storage_bucket.evidence.name
  role     = "roles/storage.objectUser"
  member   = each.value
}

resource "google_storage_bucket_iam_member" "evidence_readers" {
  for_each = var.evidence_readers
  bucket   = google_storage_bucket.evidence.name
  role     = "roles/storage.objectViewer"
  member   = each.value
}

# For contracts and lookup files.
resource "google_storage_bucket_iam_member" "work_readers" {
  for_each = setunion(var.evidence_readers, var.resolvers)
  bucket   = google_storage_bucket.work.name
  role     = "roles/storage.objectViewer"
  member   = each.value
}

resource "google_secret_manager_secret_iam_member" "readers" {
  for_each  = var.secret == null ? {} : merge(local.writers, { for member in var.evidence_readers : member => member })
  project   = split("/", var.secret)[1]
  secret_id = var.secret
  role      = "roles/secretmanager.secretAccessor"
  member    = each.value
}

resource "google_bigquery_dataset_access" "writers" {
  for_each   = local.writers
  dataset_id = local.dataset
  role       = "WRITER"
  iam_member = each.value
}

resource "google_bigquery_dataset_access" "evidence_readers" {
  for_each   = var.evidence_readers
  dataset_id = local.dataset
  role       = "READER"
  iam_member = each.value
}

# `verify` compares the columns of every table.
resource "google_bigquery_dataset_access" "run_team" {
  for_each   = var.run_team
  dataset_id = local.dataset
  role       = "roles/bigquery.metadataViewer"
  iam_member = each.value
}

# Whoever may insert into a table may delete from it. So readers of evidence are audited through this, and cannot write.
resource "google_bigquery_routine" "record_view" {
  dataset_id      = local.dataset
  routine_id      = "record_view"
  routine_type    = "PROCEDURE"
  language        = "SQL"
  definition_body = templatefile("${path.module}/record_view.sql", { audit = "${var.project}.${local.dataset}.audit" })

  dynamic "arguments" {
    for_each = ["view_action", "viewer", "view_detail"]
    content {
      name      = arguments.value
      data_type = jsonencode({ typeKind = "STRING" })
    }
  }
}

resource "google_bigquery_dataset_access" "record_view" {
  dataset_id = local.dataset
  role       = "roles/bigquery.routineDataEditor"

  routine {
    project_id = var.project
    dataset_id = local.dataset
    routine_id = google_bigquery_routine.record_view.routine_id
  }

  # A change to a routine ends its authorisation.
  lifecycle {
    replace_triggered_by = [google_bigquery_routine.record_view]
  }
}

# Lets a view read the tables for someone who may read only the view.
resource "google_bigquery_dataset_access" "views" {
  dataset_id = local.dataset

  dataset {
    target_types = ["VIEWS"]
    dataset {
      project_id = var.project
      dataset_id = local.dataset
    }
  }
}

# By name and on the project, since a grant on a view would be lost when a migration replaces it.
resource "google_project_iam_member" "readers" {
  for_each = local.readers
  project  = var.project
  role     = "roles/bigquery.dataViewer"
  member   = each.value.member

  condition {
    title = "${var.name} views"
    expression = join(" || ", [
      for name in each.value.names : "resource.name == \"projects/${var.project}/datasets/${local.dataset}/${name}\""
    ])
  }
}

resource "google_project_iam_member" "queries" {
  for_each = {
    for pair in setproduct(local.people, ["roles/bigquery.jobUser", "roles/bigquery.readSessionUser"]) :
    join(" ", pair) => pair
  }
  project = var.project
  member  = each.value[0]
  role    = each.value[1]
}
