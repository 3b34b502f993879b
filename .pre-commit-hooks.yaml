# Both hooks take a whole folder, so that sub-workflows are followed and an edited contract is checked too.
- id: retryproof-check
  name: retryproof check
  description: Check every n8n workflow under its approved contract.
  entry: retryproof check
  args: [.]
  language: golang
  files: \.(json|contract\.yaml)$
  pass_filenames: false

- id: retryproof-scan
  name: retryproof scan
  description: Look for retry bugs in every n8n workflow, with no contracts.
  entry: retryproof scan
  args: [.]
  language: golang
  files: \.json$
  pass_filenames: false
