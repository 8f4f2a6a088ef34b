/* Reading and writing COCO, YOLO, Pascal VOC and CSV. In the tables, ' stands for ". */
#include "server/labelling/formats/format.h"

#include <string.h>

#define COCO(annotation)                                                                           \
    "{'images': [{'id': 7, 'file_name': 'a.jpg', 'width': 200, 'height': 100}],"                   \
    " 'categories': [{'id': 3, 'name': 'cat'}], 'annotations': [{'image_id': 7, " annotation "}]}"
#define VOC(object) "<?xml version='1.0'?>\n<annotation>\n<object>" object "</object></annotation>"
#define BNDBOX "<bndbox><xmin>11</xmin><ymin>21</ymin><xmax>40</xmax><ymax> 60.0 </ymax></bndbox>"
#define CAT_BOX "[{'class':'cat','box':[10,20,30,40]}]"
#define CAT_TRIANGLE "[{'class':'cat','polygon':[[0,0],[20,0],[0,10]]}]"

static const ImageFrame upright = {200, 100, 1};

static char *quoted(const char *text)
{
    return g_strdelimit(g_strdup(text), "'", '"');
}

/* From names and texts in turn. */
static GPtrArray *files_of(const char *const *given)
{
    GPtrArray *files = label_files_new();
    for (; *given; given += 2) {
        g_autofree char *text = quoted(given[1]);
        g_assert_true(label_files_add(files, given[0], text, strlen(text), NULL));
    }
    return files;
}

/* The first picture's shapes and any remarks, or else the error. */
static char *read_first(const GPtrArray *files, ImageFrame frame, bool is_as_stored)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(LabelSet) set = label_files_read(files, NULL, &error);
    if (!set || !label_set_fit(set, set->pictures->pdata[0], frame, is_as_stored, &error)) {
        return g_strdelimit(g_strdup(error->message), "\"", '\'');
    }
    g_autoptr(json_t) list =
        shapes_to_json(((Picture *)set->pictures->pdata[0])->shapes, set->classes);
    json_t *remarks = label_set_remarks(set);
    json_array_extend(list, remarks);
    json_decref(remarks);
    return g_strdelimit(json_encode(list), "\"", '\'');
}

static void test_files_are_read_or_refused_with_their_place(void)
{
    static const struct {
        const char *files[7], *expected;
    } cases[] = {
        {{"i.json", COCO("'category_id': 3, 'bbox': [10, 20, 30, 40], 'segmentation': []")},
         CAT_BOX},
        {{"i.JSON", "\xef\xbb\xbf" COCO("'category_id': '3', 'bbox': [10, 20, 30, 40]")}, CAT_BOX},
        {{"i.json", COCO("'category_id': 3, 'segmentation': [[10,20,40,20,40,60,10,60]]")},
         CAT_BOX},
        {{"i.json", COCO("'category_id': 3, 'segmentation': [[0,0,20,0,0,10]]")}, CAT_TRIANGLE},
        {{"i.json", COCO("'category_id': 3, 'bbox': [190, -5, 30, 10]")},
         "[{'class':'cat','box':[190,0,10,5]}]"},
        {{"i.json", COCO("'category_id': 3, 'bbox': [300, 0, 5, 5]")},
         "['shapes with no area in their image, left out: 1 (a.jpg)']"},
        {{"i.json", COCO("'category_id': 3, 'iscrowd': 1")}, "['crowds, left out: 1 (a.jpg)']"},
        {{"i.json", COCO("'category_id': 3, 'segmentation': {}, 'bbox': [1, 1, 2, 2]")},
         "[{'class':'cat','box':[1,1,2,2]},'masks and polygons that became boxes: 1 (a.jpg)']"},
        {{"i.json", COCO("'category_id': 4")},
         "i.json: annotations: item 1: its category_id is not among the categories"},
        {{"i.json", COCO("'category_id': 3, 'bbox': [1, 2, 3]")},
         "i.json: annotations: item 1: its bbox is not [x, y, width, height]"},
        {{"i.json", "[]"}, "i.json: it is not in COCO's format, which has a list of images"},

        {{"a.txt", "1 0.125 0.4 0.15 0.4\r\n\r\n", "classes.txt", "dog\r\ncat\r\n"}, CAT_BOX},
        {{"a.txt", "1.0\t0.125  0.4 .15 4e-1 0.93", "d.yaml", "names: [dog, cat]"}, CAT_BOX},
        {{"a.txt", "0 0 0 .1 0 0 .1", "d.yml", "names:\n  0: cat", "train.txt", "x/a.jpg"},
         CAT_TRIANGLE},
        {{"a.txt", "", "obj.names", "cat"}, "[]"},
        {{"a.txt", "\n0 25 40 30 40", "obj.names", "cat"},
         "a.txt: line 2: 25 is not a fraction of the image, from 0 to 1"},
        {{"a.txt", "0 0,5 .5 .1 .1", "obj.names", "cat"}, "a.txt: line 1: '0,5' is not a number"},
        {{"a.txt", "1 .5 .5 .1 .1", "obj.names", "cat"},
         "a.txt: line 1: there is no class 1; they go from 0 to 0"},
        {{"a.txt", "0 .5 .5 .1 .1", "obj.names", "cat\ncat"},
         "a.txt: its classes are in obj.names: 'cat' is class 1 here, and has been 0"},

        {{"a.xml", VOC("<name> cat </name>" BNDBOX)}, CAT_BOX},
        {{"a.xml", "<annotation/>", "ImageSets/Main/a.txt", "a", "ImageSets/Main/b.txt", "a"},
         "[]"},
        /* A person's hands and head have names and boxes of their own. */
        {{"a.xml", VOC("<name>cat</name>" BNDBOX "<part><name>paw</name><bndbox><xmin>1</xmin>"
                       "</bndbox></part>")},
         CAT_BOX},
        {{"a.xml", VOC("<name>cat</name>")},
         "a.xml: line 3: the object has no number in bndbox/xmin"},
        {{"a.xml", "<annotation><size><width>20</width><height>10</height></size></annotation>"},
         "the labels of a.xml are for 20x10 pixels, and the image has 200x100"},

        {{"l.csv", "Class;Image\r\ncat;a.jpg\r\n'a;b';a.jpg\r\n"},
         "[{'class':'cat'},{'class':'a;b'}]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) files = files_of(cases[i].files);
        g_autofree char *found = read_first(files, upright, false);
        g_assert_cmpstr(found, ==, cases[i].expected);
    }
}

static void test_labels_of_the_stored_pixels_are_turned(void)
{
    static const char *const coco[] = {"i.json", COCO("'category_id': 3, 'bbox': [10, 20, 30, 40]"),
                                       NULL};
    static const char *const yolo[] = {"a.txt", "0 .125 .4 .15 .4", "classes.txt", "cat", NULL};
    static const struct {
        const char *const *files;
        ImageFrame frame;
        bool is_as_stored;
        const char *box;
    } cases[] = {
        {coco, {100, 200, 6}, false, "[40,10,40,30]"}, /* The size in the file gives it away. */
        {coco, {200, 100, 6}, false, "[10,20,30,40]"},
        {coco, {200, 100, 3}, false, "[10,20,30,40]"},
        {coco, {200, 100, 3}, true, "[160,40,30,40]"},
        {yolo, {100, 200, 6}, true, "[40,10,40,30]"},
        {yolo, {100, 200, 8}, true, "[20,160,40,30]"},
        {yolo, {100, 200, 8}, false, "[5,40,15,80]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) files = files_of(cases[i].files);
        g_autofree char *found = read_first(files, cases[i].frame, cases[i].is_as_stored);
        g_autofree char *expected = g_strdup_printf("[{'class':'cat','box':%s}]", cases[i].box);
        g_assert_cmpstr(found, ==, expected);
    }
}

static void test_an_object_in_pieces_keeps_its_area(void)
{
    g_autoptr(GPtrArray) files = files_of((const char *[]){
        "i.json", COCO("'category_id': 3, 'segmentation': [[0,0,20,0,0,10], [50,0,50,10,90,0]]"),
        NULL});
    g_autoptr(LabelSet) set = label_files_read(files, &coco_format, NULL);
    const GPtrArray *shapes = ((Picture *)set->pictures->pdata[0])->shapes;
    g_assert_cmpuint(shapes->len, ==, 1);
    g_assert_cmpfloat(shape_area(shapes->pdata[0]), ==, 100 + 200);
}

static LabelSet *set_of(const char *path, const char *shapes)
{
    LabelSet *set = label_set_new();
    class_list_add(set->classes, "<a, \"b\">: c", NULL);
    class_list_add(set->classes, "cat", NULL);
    g_autofree char *text = quoted(shapes);
    g_autoptr(json_t) list = json_loads(text, 0, NULL);
    Picture *picture = label_set_add(set, path);
    picture->frame = upright;
    g_ptr_array_extend_and_steal(picture->shapes, shapes_from_json(list, set->classes, NULL));
    return set;
}

static const char *text_of(const GPtrArray *files, const char *path)
{
    for (guint i = 0; i < files->len; i++) {
        const LabelFile *file = files->pdata[i];
        if (g_str_equal(file->path, path)) {
            return file->text;
        }
    }
    return "";
}

static void test_what_is_written_is_as_each_format_says_and_reads_back(void)
{
    static const struct {
        const LabelFormat *format;
        const char *image, *shapes, *file, *part, *read_back;
    } cases[] = {
        {&coco_format, "a.jpg", CAT_BOX, "annotations/train.json",
         "'category_id':2,'segmentation':[[10,20,40,20,40,60,10,60]],'area':1200,"
         "'bbox':[10,20,30,40],'iscrowd':0"},
        {&coco_format, "a.jpg", CAT_TRIANGLE, "annotations/train.json",
         "'area':100,'bbox':[0,0,20,10]"},
        {&coco_format, "a.jpg", "[{'class':'cat'},{'class':'cat','box':[10,20,30,40]}]",
         "annotations/train.json", "'area':1200", CAT_BOX},
        {&yolo_format, "a.b.jpg", CAT_BOX, "labels/train/a.b.txt",
         "1 0.125000 0.400000 0.150000 0.400000\n"},
        {&yolo_format, "images/a.jpg", CAT_BOX, "images/train/labels/a.txt", "1 0.125000"},
        {&yolo_format, "a.jpg",
         "[{'class':'cat','polygon':[[0,0],[20,0],[0,10]]},"
         "{'class':'cat','box':[0,0,200,50]}]",
         "labels/train/a.txt", "1 0.000000 0.000000 1.000000 0.000000 1.000000 0.500000 0.000000"},
        {&voc_format, "x/a.jpg", CAT_BOX, "Annotations/x/a.xml",
         "<xmin>11</xmin><ymin>21</ymin><xmax>40</xmax><ymax>60</ymax>"},
        {&voc_format, "a.jpg", CAT_TRIANGLE, "ImageSets/Main/train.txt", "a\n",
         "[{'class':'cat','box':[0,0,20,10]}]"},
        {&voc_format, "a.jpg", "[{'class':'<a, \\'b\\'>: c','box':[0,0,1,1]}]", "Annotations/a.xml",
         "&lt;a, "},
        {&csv_format, "a.jpg", "[{'class':'<a, \\'b\\'>: c'}]", "labels.csv",
         "image,class,split\nimages/a.jpg,'<a, ''b''>: c',train\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("case %zu", i);
        g_autoptr(LabelSet) set = set_of(cases[i].image, cases[i].shapes);
        g_autoptr(GPtrArray) files = label_files_write(set, cases[i].format, NULL);
        g_autofree char *part = quoted(cases[i].part), *found = read_first(files, upright, false);
        g_assert_nonnull(strstr(text_of(files, cases[i].file), part));
        g_assert_cmpstr(found, ==, cases[i].read_back ?: cases[i].shapes);
    }
}

static void test_an_export_that_would_lose_every_label_is_refused(void)
{
    static const struct {
        const LabelFormat *format;
        const char *shapes;
        bool is_written;
    } cases[] = {
        {&csv_format, "[]", false},
        {&csv_format, "[{'class':'cat','box':[0,0,1,1]}]", false},
        {&csv_format, "[{'class':'cat','box':[0,0,1,1]},{'class':'cat'}]", true},
        {&coco_format, "[{'class':'cat'}]", false},
        {&coco_format, "[]", true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(LabelSet) set = set_of("a.jpg", cases[i].shapes);
        g_autoptr(GPtrArray) files = label_files_write(set, cases[i].format, NULL);
        g_assert_cmpint(files != NULL, ==, cases[i].is_written);
    }
}

static void test_two_images_cannot_share_a_file_of_labels(void)
{
    g_autoptr(LabelSet) set = set_of("a.jpg", "[]");
    label_set_add(set, "a.png");
    g_autoptr(GPtrArray) coco = label_files_write(set, &coco_format, NULL);
    g_assert_nonnull(coco);
    g_assert_null(label_files_write(set, &yolo_format, NULL));
    g_assert_null(label_files_write(set, &voc_format, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/files-are-read-or-refused-with-their-place",
                    test_files_are_read_or_refused_with_their_place);
    g_test_add_func("/labels-of-the-stored-pixels-are-turned",
                    test_labels_of_the_stored_pixels_are_turned);
    g_test_add_func("/an-object-in-pieces-keeps-its-area", test_an_object_in_pieces_keeps_its_area);
    g_test_add_func("/what-is-written-is-as-each-format-says-and-reads-back",
                    test_what_is_written_is_as_each_format_says_and_reads_back);
    g_test_add_func("/an-export-that-would-lose-every-label-is-refused",
                    test_an_export_that_would_lose_every_label_is_refused);
    g_test_add_func("/two-images-cannot-share-a-file-of-labels",
                    test_two_images_cannot_share_a_file_of_labels);
    return g_test_run();
}
