"""Gitea. Tests that read use the repository harbour, and those that write make their own things in sandbox."""

from playwright.sync_api import expect

HARBOUR, SANDBOX = "/ada/harbour", "/ada/sandbox"


def main(page):
    return page.get_by_role("main")


def issues(page):
    return page.locator("#issue-list > .flex-item")


def follow(page, link):
    page.get_by_role("link", name=link, exact=True).click()


def press(page, button):
    page.get_by_role("button", name=button, exact=True).click()


def open_issue(page, title):
    page.get_by_role("textbox", name="Title").fill(title)
    press(page, "Create Issue")


def test_repository(page):
    "A repository's page shows its description and files"
    page.goto(HARBOUR)
    expect(page.locator("#readme")).to_contain_text("Notes on the harbour")
    expect(page.locator("#repo-files-table")).to_contain_text("LICENSE")


def test_file(page):
    "A file opens from the repository's page"
    page.goto(HARBOUR)
    page.locator("#repo-files-table").get_by_role("link", name="LICENSE").click()
    expect(page.locator(".file-view")).to_contain_text("Permission is hereby granted")


def test_new_issue(page, unique):
    "A new issue shows its title and text"
    page.goto(f"{SANDBOX}/issues")
    follow(page, "New Issue")
    page.get_by_role("textbox", name="Leave a comment").fill("The rope is frayed.")
    open_issue(page, f"Buy rope {unique}")
    expect(page.locator("#issue-title-display")).to_contain_text(f"Buy rope {unique}")
    expect(page.locator(".comment-body")).to_contain_text("The rope is frayed.")


def test_comment(page, unique):
    "A posted comment is shown under the issue"
    page.goto(f"{SANDBOX}/issues/1")
    page.get_by_role("textbox", name="Leave a comment").fill(f"Forty metres {unique}")
    press(page, "Comment")
    expect(page.locator(".comment-list")).to_contain_text(f"Forty metres {unique}")


def test_closed_issues(page):
    "Six issues are open, and two closed"
    page.goto(f"{HARBOUR}/issues")
    expect(issues(page)).to_have_count(6)
    page.get_by_role("link", name="2 Closed").click()
    expect(issues(page)).to_have_count(2)


def test_close_issue(page, unique):
    "An issue that was closed can be reopened"
    page.goto(f"{SANDBOX}/issues/new")
    open_issue(page, f"Coil rope {unique}")
    press(page, "Close Issue")
    expect(page.get_by_role("button", name="Reopen")).to_be_visible()


def test_search_issues(page):
    "A search for crane finds one issue"
    page.goto(f"{HARBOUR}/issues")
    page.get_by_role("searchbox").fill("crane")
    page.get_by_role("searchbox").press("Enter")
    expect(issues(page)).to_have_count(1)
    expect(page.get_by_role("link", name="Repair the crane")).to_be_visible()


def test_issue(page):
    "An issue's page shows its text and comments"
    page.goto(f"{HARBOUR}/issues")
    follow(page, "Repair the buoy")
    expect(page.locator(".comment-list")).to_contain_text("The buoy is rusty.")
    expect(page.locator(".comment-list")).to_contain_text("Parts are ordered")


def test_milestone(page):
    "The milestone Spring refit has three issues"
    page.goto(f"{HARBOUR}/milestones")
    follow(page, "Spring refit")
    expect(issues(page)).to_have_count(3)


def test_rename_issue(page, unique):
    "A renamed issue shows its new title"
    page.goto(f"{SANDBOX}/issues/new")
    open_issue(page, f"Draft {unique}")
    press(page, "Edit")
    page.locator("#issue-title-editor").get_by_role("textbox").fill(f"Final {unique}")
    press(page, "Save")
    expect(page.locator("#issue-title-display")).to_contain_text(f"Final {unique}")


def test_new_label(page, unique):
    "A new label is listed"
    page.goto(f"{SANDBOX}/labels")
    press(page, "New Label")
    page.get_by_role("textbox", name="Label name").fill(f"urgent-{unique}")
    page.get_by_role("textbox", name="#c320f6").fill("#ee0701")
    press(page, "Save")
    expect(page.locator(".issue-label-list")).to_contain_text(f"urgent-{unique}")


def test_new_milestone(page, unique):
    "A new milestone is listed"
    page.goto(f"{SANDBOX}/milestones")
    follow(page, "New Milestone")
    page.get_by_role("textbox", name="Title").fill(f"Autumn {unique}")
    press(page, "Create Milestone")
    expect(page.get_by_role("link", name=f"Autumn {unique}")).to_be_visible()


def test_commits(page):
    "The history has the first commit"
    page.goto(HARBOUR)
    page.get_by_role("link", name="1 Commit").click()
    expect(page.locator("#commits-table")).to_contain_text("Initial commit")


def test_new_repository(page, unique):
    "A new repository opens with its guide"
    page.goto("/repo/create")
    page.get_by_role("textbox", name="Repository Name").fill(f"dock-{unique}")
    press(page, "Create Repository")
    expect(page.get_by_role("link", name=f"dock-{unique}", exact=True)).to_be_visible()
    expect(main(page)).to_contain_text("Quick Guide")


def test_branches(page):
    "The branch winter is listed"
    page.goto(HARBOUR)
    page.get_by_role("link", name="2 Branches").click()
    expect(page.get_by_role("link", name="winter", exact=True)).to_be_visible()


def test_releases(page):
    "The release First tide is listed with its notes"
    page.goto(HARBOUR)
    page.get_by_role("link", name="Releases 1").first.click()
    expect(page.locator("#release-list")).to_contain_text("First tide")
    expect(page.locator("#release-list")).to_contain_text("The harbour is open.")


def test_new_organization(page, unique):
    "A new organization opens on its dashboard"
    page.goto("/org/create")
    page.get_by_role("textbox", name="Organization Name").fill(f"crew-{unique}")
    press(page, "Create Organization")
    expect(page.get_by_role("link", name=f"View crew-{unique}")).to_be_visible()


def test_profile(page, unique):
    "A changed location is on the profile"
    page.goto("/user/settings")
    page.get_by_role("textbox", name="Location").fill(f"Cork {unique}")
    press(page, "Update Profile")
    expect(main(page)).to_contain_text("Your profile has been updated.")
    page.goto("/ada")
    expect(main(page)).to_contain_text(f"Cork {unique}")


def test_explore(page):
    "A search of repositories finds harbour alone"
    page.goto("/explore/repos")
    page.get_by_role("searchbox").fill("harbour")
    page.get_by_role("searchbox").press("Enter")
    expect(main(page)).not_to_contain_text("sandbox")
    expect(main(page)).to_contain_text("Notes on the harbour")


def test_new_project(page, unique):
    "A new project is listed"
    page.goto(f"{SANDBOX}/projects")
    follow(page, "New Project")
    page.get_by_role("textbox", name="Title").fill(f"Refit {unique}")
    press(page, "Create Project")
    expect(page.get_by_role("link", name=f"Refit {unique}")).to_be_visible()
