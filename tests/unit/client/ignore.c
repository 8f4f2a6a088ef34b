#include "cli/ignore.h"
#include "../scratch.h"
#include "archive/walk.h"
#include "base/fd.h"
#include "cli/docker_ignore.h"
#include "cli/pattern.h"

#include <fcntl.h>
#include <string.h>

#define GIT                                                                                        \
    "GIT_CONFIG_GLOBAL=/dev/null git -c core.excludesFile=/dev/null -c core.quotePath=false "

static void test_patterns_match_as_documented(void)
{
    static const struct {
        const char *pattern, *path;
        bool expected;
    } cases[] = {
        {"*.pt", "model.pt", true},
        {"*.pt", "a/model.pt", false},
        {"a?c", "a/c", false},
        {"**/a", "a", true},
        {"**/a", "x/y/a", true},
        {"a/**", "a", false},
        {"a/**", "a/x/y", true},
        {"a/**/b", "a/b", true},
        {"a/**/b", "a/x/y/b", true},
        {"a**b", "a/b", false},
        {"[a-c]", "b", true},
        {"[!a-c]", "b", false},
        {"[]]", "]", true},
        {"[a-]", "-", true},
        {"[[:digit:]]x", "7x", true},
        {"[a", "[a", false},
        {"\\*", "*", true},
        {"\\*", "a", false},
        {"a\\", "a", false},
        {"**/a/b", "a/a/b", true},
        /* Backtracking at every star would not finish. */
        {"*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*b", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
         false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("%s against %s", cases[i].pattern, cases[i].path);
        g_assert_cmpint(pattern_matches(cases[i].pattern, cases[i].path), ==, cases[i].expected);
    }
}

typedef struct {
    Ignore *ignore;
    GPtrArray *kept;
} Listing;

static WalkVerdict note_kept(const WalkEntry *entry, void *data, GError **error)
{
    Listing *listing = data;
    bool is_folder = S_ISDIR(entry->status.st_mode), ignored = false;
    if (entry->depth > 0) {
        g_assert_true(ignore_judge(listing->ignore, entry->path + 2, is_folder, &ignored, error));
    }
    if (!ignored && !is_folder) {
        g_ptr_array_add(listing->kept, g_strconcat(entry->path + 2, "\n", NULL));
    }
    return ignored ? WALK_SKIP : WALK_CONTINUE;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static char *list_kept(const Scratch *scratch, const char *folder)
{
    g_autofree char *top = g_canonicalize_filename(folder, scratch);
    g_autoptr(Ignore) ignore = ignore_new(top, NULL);
    g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func(g_free);
    auto_fd int fd = open(top, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_assert_true(tree_walk(fd, ".", ".", note_kept, &(Listing){ignore, kept}, NULL));
    g_ptr_array_sort(kept, compare_lines);
    g_ptr_array_add(kept, NULL);
    return g_strjoinv("", (char **)kept->pdata);
}

static void test_rules_beyond_plain_git(void)
{
    static const struct {
        const char *setup, *folder, *expected;
    } cases[] = {
        /* Outside a repository, a folder's own rules count and its parents' do not. */
        {"echo a >.gitignore; mkdir p; cd p; echo b >.gitignore; touch a b", "p",
         ".gitignore\na\n"},
        {"echo '*.pt' >.gitignore; printf '!keep.pt\\n.*\\nnotes' >.berthignore; "
         "touch keep.pt lose.pt notes",
         ".", "keep.pt\n"},
        {"mkdir .git build; echo '*' >.gitignore; touch build/a", "build", "a\n"},
        {"mkdir .git sub; printf '*.so\\n.*' >.gitignore; touch a.so sub/b.so sub/.git", ".",
         "sub/b.so\n"},
        {"mkdir -p main/.git/info main/.git/worktrees/w w; echo a >main/.git/info/exclude; "
         "echo ../.. >main/.git/worktrees/w/commondir; "
         "echo gitdir: $PWD/main/.git/worktrees/w >w/.git; touch w/a w/b",
         "w", "b\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Scratch) scratch = scratch_new();
        g_free(scratch_shell(scratch, cases[i].setup));
        g_autofree char *kept = list_kept(scratch, cases[i].folder);
        g_assert_cmpstr(kept, ==, cases[i].expected);
    }
}

#define PICK(random, list) (list)[g_rand_int_range(random, 0, G_N_ELEMENTS(list))]

static char *invent_rules(GRand *random)
{
    static const char *const starts[] = {"", "", "", "!", "!", "/", "!/", "#", "\\#", "\\!"};
    static const char *const names[] = {"a",    "b",           "*",     "**",  "*.pt",
                                        "?",    "[ab]",        "[!a]*", "x.*", "c\\ ",
                                        "*.p*", "[[:upper:]]", "é*",    "x.pt"};
    static const char *const ends[] = {"\n", "\n", "\n", "/\n", "  \n", "\r\n", "/ \r\n"};
    GString *rules = g_string_new(g_rand_int_range(random, 0, 5) ? "" : "\xef\xbb\xbf");
    for (int lines = g_rand_int_range(random, 0, 5); lines > 0; lines--) {
        g_string_append(rules, PICK(random, starts));
        for (int depth = g_rand_int_range(random, 1, 4); depth > 0; depth--) {
            g_string_append(rules, PICK(random, names));
            g_string_append(rules, depth > 1 ? "/" : PICK(random, ends));
        }
    }
    return g_string_free(rules, false);
}

static void assert_agrees_with_git(const Scratch *scratch, const char *folder)
{
    g_autofree char *script = g_strdup_printf(
        "cd %s; " GIT "ls-files --others --exclude-standard | LC_ALL=C sort", folder);
    g_autofree char *expected = scratch_shell(scratch, script);
    g_autofree char *kept = list_kept(scratch, folder);
    /* Where git ignores all of a folder, Berth differs on purpose. */
    if (*expected || g_str_equal(folder, ".")) {
        g_assert_cmpstr(kept, ==, expected);
    }
}

static void test_random_rules_agree_with_git(void)
{
    static const char *const files[] = {".git/info/exclude", ".gitignore", "a/.gitignore",
                                        "a/b/.gitignore"};
    g_autofree char *git = g_find_program_in_path("git");
    if (!git) {
        g_assert_null(g_getenv("CI"));
        g_test_skip("git is not installed");
        return;
    }
    g_autoptr(Scratch) scratch = scratch_new();
    g_free(scratch_shell(scratch,
                         GIT "init -q 2>&1; for d in . a b a/a a/b b/a a/b/a; do mkdir -p $d; "
                             "(cd $d; touch x.pt x.py Z 'c ' '#a' '!b' é.pt); done; "
                             "touch a/a/b; ln -s a b/b"));
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 300; round++) {
        for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
            g_autofree char *rules = invent_rules(random);
            scratch_write(scratch, files[i], rules);
        }
        assert_agrees_with_git(scratch, ".");
        assert_agrees_with_git(scratch, "a/b");
    }
}

static void test_a_build_goes_by_dockers_rules(void)
{
    static const struct {
        const char *rules, *path;
        bool is_folder, left_out;
    } cases[] = {
        {"*.pt", "model.pt", false, true},
        {"*.pt", "runs/model.pt", false, false}, /* Unlike git's, they start at the top. */
        {"**/*.pt", "runs/model.pt", false, true},
        {"\xef\xbb\xbf./data/ \r\n", "data/a/b", false, true},
        {"# data", "# data", false, false},
        {"data\n!data/keep", "data", true, false},
        {"data\n!data/keep", "data/keep", false, false},
        {"data\n!data/keep", "data/other", false, true},
        {"!a\na", "a", false, true},
        {"*", "docker", true, false},
        {"*", "docker/Dockerfile", false, false},
    };
    g_autoptr(Scratch) scratch = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("case %zu", i);
        scratch_write(scratch, ".dockerignore", cases[i].rules);
        g_autoptr(DockerIgnore) ignore = docker_ignore_new(scratch, "docker/Dockerfile", NULL);
        g_assert_cmpint(docker_ignore_leaves_out(ignore, cases[i].path, cases[i].is_folder), ==,
                        cases[i].left_out);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ignore/patterns", test_patterns_match_as_documented);
    g_test_add_func("/ignore/beyond-git", test_rules_beyond_plain_git);
    g_test_add_func("/ignore/agrees-with-git", test_random_rules_agree_with_git);
    g_test_add_func("/ignore/docker", test_a_build_goes_by_dockers_rules);
    return g_test_run();
}
