name: Release

# Releases the version in provider/VERSION. The workflow makes the tags itself,
# on a commit that adds the plugin's download URL: see ../release.sh.
on: workflow_dispatch

permissions:
  contents: write

concurrency: release

jobs:
  release:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: "~> v2"
          install-only: true
      - run: make check-generated
      - name: Tag and build a commit that knows where to download the plugin
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          url="github://api.github.com/$GITHUB_REPOSITORY"
          .github/release.sh tag "$url"
          make dist PLUGIN_DOWNLOAD_URL="$url"
      # The Go module proxy never forgets a tag, so the tags go out only once the archives are uploaded.
      - name: Publish the archives, the packages and the tags
        run: |
          tag="v$(cat provider/VERSION)"
          gh release create "$tag" --draft --generate-notes dist/*.tar.gz dist/*.tgz dist/*.whl dist/*_checksums.txt
          .github/release.sh push
          gh release edit "$tag" --draft=false
        env:
          GH_TOKEN: ${{ github.token }}
